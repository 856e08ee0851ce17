#pragma once

#include <string>

#include "codegen/gpu_backend.hpp"

namespace taper::test {

/// Runs printed CUDA C as HostKernels, on host memory that starts out as NaN.
class HostDriver : public codegen::Driver {
 public:
  std::string description() const override { return "CUDA C on the host"; }
  DeviceKind kind() const override { return DeviceKind::software_gpu; }
  codegen::Limits limits() const override { return {.has_math_library = true}; }

  void* allocate(std::size_t bytes) override;
  void release(void* buffer) noexcept override;
  void write(void* buffer, const void* source, std::size_t bytes) override;
  void read(const void* buffer, std::size_t offset, void* destination, std::size_t bytes) override;

  void* compile(const codegen::Program& program) override;
  void launch(void* compiled, const codegen::Arguments& arguments) override;
  void synchronize() override {}
};

/// The device of a backend that is registered on first use.
Device registered_device(const std::string& name, backend::Factory create);

codegen::GpuBackend& gpu_backend_on(Device device);

template <class Driver>
Device device_on(const std::string& name) {
  return registered_device(name, [](const char* /*device*/) -> backend::Backend* {
    return new codegen::GpuBackend(std::make_unique<Driver>());
  });
}

}  // namespace taper::test
