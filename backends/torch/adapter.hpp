#pragma once

#include <ATen/core/Tensor.h>

#include <span>

#include "base/function_ref.hpp"
#include "taper/backend.hpp"

// Between Taper's views and LibTorch's tensors.
namespace taper::libtorch {

at::ScalarType scalar_type(DType dtype);

/// The view's elements, without a copy unless a stride is negative, which LibTorch does not allow.
at::Tensor borrow(const backend::View& view);

/// Lets `write` fill the view's elements, whatever its strides.
void write_into(const backend::View& view, FunctionRef<void(at::Tensor&)> write);

/// f16 and bf16 as f32.
at::Tensor widened(const at::Tensor& tensor);

/// Runs LibTorch calls with Taper's thread count and no autograd, and turns their errors into
/// Taper's. The views that they borrow are on `device`.
void guarded(at::Device device, FunctionRef<void()> calls);

void evaluate(backend::Expr expr, std::span<const backend::View> inputs,
              const backend::View& output);

/// Empty for a composite that is better left to its decomposition.
backend::Kernel kernel_for(const op::Composite& composite, at::Device device);

}  // namespace taper::libtorch
