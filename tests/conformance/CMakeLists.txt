taper_test(conformance PROGRAM LINK taper_conformance nlohmann_json::nlohmann_json)
