#include "taper/backend.hpp"

extern "C" const taper::backend::Module* taper_backend() {
  static constexpr taper::backend::Module kModule{
      taper::backend::kAbiVersion, [](const char* device) -> taper::backend::Backend* {
        throw taper::Error("no card in slot '" + std::string(device) + "'");
      }};
  return &kModule;
}
