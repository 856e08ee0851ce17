#include "taper/backend.hpp"

extern "C" const taper::backend::Module* taper_backend() {
  static constexpr taper::backend::Module kModule{taper::backend::kAbiVersion - 1, nullptr};
  return &kModule;
}
