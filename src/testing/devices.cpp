#include <cstdlib>

#include "base/fail.hpp"
#include "taper/testing.hpp"

namespace taper::testing {
namespace {

std::optional<Device> chosen_device() {
  const char* name = std::getenv("TAPER_TEST_DEVICE");
  if (name == nullptr || *name == '\0') return {};
  try {
    return Device(name);
  } catch (const Error& error) {
    fail("TAPER_TEST_DEVICE: ", error.what());
  }
}

}  // namespace

Device perf_device() {
  const std::optional<Device> chosen = chosen_device();
  return chosen ? *chosen : Device::best();
}

Device setup_device() { return chosen_device().value_or(Device("cpu")); }

}  // namespace taper::testing
