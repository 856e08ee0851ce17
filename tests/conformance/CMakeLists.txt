taper_test(conformance PROGRAM LINK taper_conformance taper_bench nlohmann_json::nlohmann_json)
