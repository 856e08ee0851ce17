#pragma once

#include <string>

#include "taper/device.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {

/// Only `cuda` has this excuse: every other backend that is built can run on any machine.
inline bool lacks_hardware(const std::string& backend) {
  return backend == "cuda" && throws_with("NVIDIA driver", [&] { return Device(backend); });
}

}  // namespace taper::test
