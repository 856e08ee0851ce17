#pragma once

#include <deque>

#include "backends/webgpu/batches.hpp"
#include "backends/webgpu/gpu.hpp"
#include "codegen/driver.hpp"

namespace taper::webgpu {

class WebGpuDriver : public codegen::Driver {
 public:
  explicit WebGpuDriver(std::string_view adapter_name) : gpu_(adapter_name), batches_(gpu_) {}

  std::string description() const override { return gpu_.adapter().description(); }
  DeviceKind kind() const override;
  codegen::Limits limits() const override;

  void* allocate(std::size_t bytes) override;
  void release(void* buffer) noexcept override;
  void write(void* buffer, const void* source, std::size_t bytes) override;
  void read(const void* buffer, std::size_t offset, void* destination, std::size_t bytes) override;

  void* compile(const codegen::Program& program) override;
  void launch(void* compiled, const codegen::Arguments& arguments) override;
  void synchronize() override { batches_.finish(); }

  const Gpu& gpu() const { return gpu_; }

 private:
  struct Pipeline {
    BindGroupLayoutHandle layout;
    PipelineHandle handle;
  };

  /// Both numbers are multiples of 4. The bytes stay until the staging buffer is unmapped.
  const std::byte* download(WGPUBuffer source, std::size_t offset, std::size_t bytes);

  bool is_mapped_ = false;  ///< Set by a callback, so it outlives the device.
  Gpu gpu_;
  Batches batches_;
  std::deque<Pipeline> pipelines_;
  BufferHandle staging_;
};

}  // namespace taper::webgpu
