#pragma once

#include <wgpu.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

namespace taper::webgpu {

template <auto kRelease>
struct Releaser {
  void operator()(auto* handle) const { kRelease(handle); }
};

template <class Raw, auto kRelease>
using Handle = std::unique_ptr<std::remove_pointer_t<Raw>, Releaser<kRelease>>;

using AdapterHandle = Handle<WGPUAdapter, wgpuAdapterRelease>;
using BindGroupHandle = Handle<WGPUBindGroup, wgpuBindGroupRelease>;
using BindGroupLayoutHandle = Handle<WGPUBindGroupLayout, wgpuBindGroupLayoutRelease>;
using BufferHandle = Handle<WGPUBuffer, wgpuBufferRelease>;
using CommandsHandle = Handle<WGPUCommandBuffer, wgpuCommandBufferRelease>;
using DeviceHandle = Handle<WGPUDevice, wgpuDeviceRelease>;
using EncoderHandle = Handle<WGPUCommandEncoder, wgpuCommandEncoderRelease>;
using InstanceHandle = Handle<WGPUInstance, wgpuInstanceRelease>;
using PassHandle = Handle<WGPUComputePassEncoder, wgpuComputePassEncoderRelease>;
using PipelineHandle = Handle<WGPUComputePipeline, wgpuComputePipelineRelease>;
using PipelineLayoutHandle = Handle<WGPUPipelineLayout, wgpuPipelineLayoutRelease>;
using QueueHandle = Handle<WGPUQueue, wgpuQueueRelease>;
using ShaderHandle = Handle<WGPUShaderModule, wgpuShaderModuleRelease>;

inline WGPUStringView view_of(std::string_view text) { return {text.data(), text.size()}; }

/// With each run of white space as one space, since an error's message is one line.
inline std::string one_line(WGPUStringView view) {
  if (view.data == nullptr) return {};
  std::string line;
  for (const char c : view.length == WGPU_STRLEN ? std::string_view(view.data)
                                                 : std::string_view(view.data, view.length)) {
    const bool is_space = c == ' ' || c == '\n';
    if (!is_space || !(line.empty() || line.ends_with(' '))) line += is_space ? ' ' : c;
  }
  if (line.ends_with(' ')) line.pop_back();
  return line;
}

}  // namespace taper::webgpu
