#pragma once

#include <ATen/Context.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include <string_view>

#include "base/fail.hpp"

// Shared with the torch-direct peer. These calls suit any build of LibTorch, with or without CUDA.
namespace taper::libtorch {

/// The CPU for an empty name, and the first GPU for "cuda".
inline at::Device open_device(std::string_view name) {
  if (name.empty()) return at::kCPU;
  if (name != "cuda") fail("it has no device '", name, "', only the CPU and 'cuda'");
  if (!at::hasCUDA()) fail("this LibTorch has no CUDA, or finds no GPU");
  // Its convolutions would round f32 to TF32, which no check of f32 results passes.
  at::globalContext().setAllowTF32CuDNN(false);
  return {at::kCUDA, 0};
}

inline void wait_for(at::Device device) {
  if (!device.is_cpu())
    c10::impl::VirtualGuardImpl(device.type()).synchronizeDevice(device.index());
}

}  // namespace taper::libtorch
