#include "taper/device.hpp"

#include <cstdlib>
#include <ostream>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/reference/reference_backend.hpp"
#include "base/fail.hpp"
#include "runtime/registry.hpp"
#include "runtime/self_test.hpp"

namespace taper {
namespace {

template <auto Make>
backend::Backend* only_device(const char* device) {
  if (*device != '\0') fail("it has one device, which needs no name");
  return Make().release();
}

runtime::Registry& registry() {
  // Never destroyed, so that a static tensor can outlive main.
  static runtime::Registry& instance = *[] {
    auto* created = new runtime::Registry;
    created->add("reference", only_device<reference::make_backend>);
    created->add("cpu", only_device<cpu::make_backend>);
    return created;
  }();
  return instance;
}

runtime::DeviceState& open_default() {
  const char* name = std::getenv("TAPER_DEVICE");
  if (name == nullptr || *name == '\0') return registry().open("cpu");
  try {
    return registry().open(name);
  } catch (const Error& error) {
    fail("TAPER_DEVICE: ", error.what());
  }
}

Device find_best() {
  for (const char* name : {"cuda", "webgpu"}) {
    try {
      const Device device(name);
      if (device.kind() == DeviceKind::gpu &&
          runtime::passes_self_test(runtime::DeviceState::of(device).backend())) {
        return device;
      }
    } catch (const Error&) {
      continue;
    }
  }
  return Device("cpu");
}

}  // namespace

Device::Device() {
  static runtime::DeviceState& state = open_default();
  state_ = &state;
}

Device::Device(std::string_view name) : state_(&registry().open(name)) {}

Device Device::best() {
  static const Device best = find_best();
  return best;
}

const std::string& Device::name() const { return state_->name(); }
std::string Device::description() const { return state_->backend().description(); }
DeviceKind Device::kind() const { return state_->backend().kind(); }
bool Device::supports(DType dtype) const { return state_->supports(dtype); }
void Device::synchronize() const { state_->backend().synchronize(); }
void Device::set_cache_limit(std::size_t bytes) const { state_->cache().set_limit(bytes); }
std::size_t Device::cached_bytes() const { return state_->cache().cached_bytes(); }

std::ostream& operator<<(std::ostream& out, Device device) { return out << device.name(); }

std::vector<std::string> backend_names() { return registry().names(); }

void backend::register_backend(std::string_view name, Factory create) {
  registry().add(name, create);
}

}  // namespace taper
