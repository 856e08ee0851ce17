#pragma once

#include <string>

#include "codegen/gpu_backend.hpp"
#include "taper/taper.hpp"

namespace taper::test {

/// The best adapter, on a device of its own that differs in one way:
///   pieces     a storage binding holds 8 KiB
///   least      the same, with WebGPU's least: 8 bindings and no 64-bit types
///   small      it has 1 MiB of memory
///   wide       indices always have 64 bits
/// Any other name leaves it as it is.
Device altered_device(const std::string& change);

codegen::GpuBackend& gpu_backend_of(Device device);

/// Seeded whole numbers from -4 to 4, whose sums are exact in any order.
Tensor small_numbers(const Shape& shape, Device device, DType dtype = DType::f32);

}  // namespace taper::test
