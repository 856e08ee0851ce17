#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <vector>

#include "backends/webgpu/gpu.hpp"

namespace taper::webgpu {

/// Collects launches and copies, since a submission costs as much as many of them.
class Batches {
 public:
  explicit Batches(Gpu& gpu);

  /// Of the batch being collected; never 0.
  std::uint64_t number() const { return number_; }

  /// Makes room for one more launch, and returns binding 0 as print_wgsl lays it out.
  WGPUBindGroupEntry add_parameters(std::uint32_t groups, std::span<const std::uint64_t> values);
  void dispatch(WGPUComputePipeline pipeline, WGPUBindGroup bindings, std::uint32_t groups);
  void copy(WGPUBuffer source, std::uint64_t offset, WGPUBuffer target, std::uint64_t bytes);
  /// Takes effect before the batch being collected, not after it.
  void upload(WGPUBuffer target, std::uint64_t offset, const void* source, std::size_t bytes);

  void submit();
  /// Submits, waits for all work, and runs the callbacks of mappings.
  void finish();

 private:
  WGPUCommandEncoder encoder();
  void end_pass();

  Gpu& gpu_;
  BufferHandle parameter_buffer_;
  std::vector<std::uint64_t> parameters_;
  EncoderHandle encoder_;
  PassHandle pass_;
  int launches_ = 0;
  std::size_t uploaded_ = 0;
  std::uint64_t number_ = 1;
  std::deque<WGPUSubmissionIndex> in_flight_;
};

}  // namespace taper::webgpu
