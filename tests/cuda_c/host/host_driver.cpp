#include "tests/cuda_c/host/host_driver.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "codegen/cuda_c.hpp"
#include "runtime/device_state.hpp"
#include "tests/cuda_c/host/host_kernel.hpp"

namespace taper::test {

void* HostDriver::allocate(std::size_t bytes) {
  constexpr std::size_t kUnit = codegen::kBindingAlignment;
  const std::size_t size = (bytes + kUnit - 1) / kUnit * kUnit;
  void* buffer = std::aligned_alloc(kUnit, size);
  if (buffer == nullptr) throw Error("out of device memory");
  return std::memset(buffer, 0xFF, size);
}

void HostDriver::release(void* buffer) noexcept { std::free(buffer); }

void HostDriver::write(void* buffer, const void* source, std::size_t bytes) {
  std::memcpy(buffer, source, bytes);
}

void HostDriver::read(const void* buffer, std::size_t offset, void* destination,
                      std::size_t bytes) {
  std::memcpy(destination, static_cast<const std::byte*>(buffer) + offset, bytes);
}

void* HostDriver::compile(const codegen::Program& program) {
  const std::string source =
      std::string(codegen::cuda_c_prelude()) + codegen::print_cuda_c(program, "entry");
  return const_cast<HostKernel*>(&HostKernel::of(source, "entry"));
}

void HostDriver::launch(void* compiled, const codegen::Arguments& arguments) {
  std::vector<std::uint64_t> slots;
  for (const codegen::Binding& binding : arguments.bindings) {
    slots.push_back(reinterpret_cast<std::uintptr_t>(binding.buffer) + binding.offset);
  }
  slots.insert(slots.end(), arguments.parameters.begin(), arguments.parameters.end());
  static_cast<const HostKernel*>(compiled)->run(slots, static_cast<unsigned>(arguments.groups),
                                                codegen::kGroupSize);
}

Device registered_device(const std::string& name, backend::Factory create) {
  const std::string backend_name = name.substr(0, name.find(':'));
  if (std::ranges::count(backend_names(), backend_name) == 0) {
    backend::register_backend(backend_name, create);
  }
  return Device(name);
}

codegen::GpuBackend& gpu_backend_on(Device device) {
  return static_cast<codegen::GpuBackend&>(runtime::DeviceState::of(device).backend());
}

}  // namespace taper::test
