#include <ATen/Parallel.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/matmul.h>
#include <c10/core/InferenceMode.h>
#include <torch/headeronly/version.h>

#include <array>
#include <vector>

#include "backends/torch/adapter.hpp"
#include "base/element.hpp"
#include "base/fail.hpp"

namespace taper::libtorch {
namespace {

using backend::ReduceOp;
using backend::View;

/// The view's memory with every stride positive, and the axes that this reversed.
struct Unflipped {
  at::Tensor tensor;
  std::vector<std::int64_t> reversed;
};

Unflipped unflip(const View& view) {
  Unflipped result;
  Layout layout = view.layout;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.strides[axis] >= 0) continue;
    layout.offset += (layout.shape[axis] - 1) * layout.strides[axis];
    layout.strides[axis] = -layout.strides[axis];
    result.reversed.push_back(axis);
  }
  std::byte* first = static_cast<std::byte*>(view.buffer) + (layout.offset * size_of(view.dtype));
  result.tensor =
      at::from_blob(first, {layout.shape.begin(), layout.shape.end()},
                    {layout.strides.begin(), layout.strides.end()}, scalar_type(view.dtype));
  return result;
}

at::Tensor reduced(ReduceOp op, at::Tensor values, const std::vector<std::int64_t>& axes) {
  const bool gives_positions = op == ReduceOp::argmax || op == ReduceOp::argmin;
  // To LibTorch no axes would mean all of them.
  if (axes.empty()) return gives_positions ? values.new_zeros({}) : values;
  switch (op) {
    case ReduceOp::sum:
      return values.sum(axes, true);
    case ReduceOp::max:
      return values.amax(axes, true);
    case ReduceOp::min:
      return values.amin(axes, true);
    case ReduceOp::argmax:
      return values.argmax(axes[0], true);
    case ReduceOp::argmin:
      return values.argmin(axes[0], true);
    case ReduceOp::prod:
      break;
  }
  for (const std::int64_t axis : axes) values = values.prod(axis, true);
  return values;
}

class TorchBackend final : public backend::Backend {
 public:
  explicit TorchBackend(const char* device) {
    if (*device != '\0') fail("this module runs LibTorch on the CPU only, as 'torch'");
  }

  std::string description() const override { return "LibTorch " TORCH_VERSION " on the CPU"; }
  bool supports(DType /*dtype*/) const override { return true; }

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override {
    guarded([&] { evaluate(expr, inputs, output); });
  }

  void reduce(ReduceOp op, const View& input, const View& output) override {
    std::vector<std::int64_t> axes;
    for (int axis = 0; axis < input.shape().rank(); ++axis) {
      if (input.shape()[axis] != output.shape()[axis]) axes.push_back(axis);
    }
    guarded([&] { borrow(output).copy_(reduced(op, widened(borrow(input)), axes)); });
  }

  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    guarded([&] {
      const at::Tensor values = widened(borrow(input));
      borrow(output).copy_(op == ReduceOp::sum ? values.cumsum(axis) : values.cumprod(axis));
    });
  }

  void gather(const View& source, int axis, const View& indices, const View& output) override {
    guarded(
        [&] { borrow(output).copy_(borrow(source).gather(axis, borrow(indices).to(at::kLong))); });
  }

  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    guarded([&] {
      const at::Tensor places = borrow(indices).to(at::kLong);
      const at::Tensor result = borrow(target);
      if (op == backend::ScatterOp::assign) {
        result.scatter_(axis, places, borrow(values));
      } else {
        result.copy_(widened(result).scatter_add_(axis, places, widened(borrow(values))));
      }
    });
  }

  void argsort(const View& input, int axis, bool descending, const View& output) override {
    guarded(
        [&] { borrow(output).copy_(borrow(input).argsort(/*stable=*/true, axis, descending)); });
  }

  void matmul(const View& left, const View& right, const View& output) override {
    guarded([&] {
      at::Tensor product = borrow(output);
      if (is_half(output.dtype)) {
        product.copy_(widened(borrow(left)).matmul(widened(borrow(right))));
      } else {
        at::matmul_out(product, borrow(left), borrow(right));
      }
    });
  }

  backend::Kernel prepare(const op::Composite& composite, std::span<const View> inputs) override {
    // Declined halves come back as f32, which rounds only once.
    return is_half(inputs[0].dtype) ? backend::Kernel() : kernel_for(composite);
  }
};

}  // namespace

at::ScalarType scalar_type(DType dtype) {
  constexpr std::array kTypes = {at::kFloat, at::kDouble, at::kHalf, at::kBFloat16,
                                 at::kInt,   at::kLong,   at::kByte, at::kBool};
  return kTypes[static_cast<std::size_t>(dtype)];
}

at::Tensor borrow(const View& view) {
  const auto [tensor, reversed] = unflip(view);
  return reversed.empty() ? tensor : tensor.flip(reversed);
}

void write_into(const View& view, FunctionRef<void(at::Tensor&)> write) {
  auto [tensor, reversed] = unflip(view);
  if (reversed.empty()) return write(tensor);
  at::Tensor upright = tensor.new_empty(tensor.sizes());
  write(upright);
  tensor.copy_(upright.flip(reversed));
}

at::Tensor widened(const at::Tensor& tensor) {
  return c10::isReducedFloatingType(tensor.scalar_type()) ? tensor.to(at::kFloat) : tensor;
}

void guarded(FunctionRef<void()> calls) {
  try {
    if (at::get_num_threads() != num_threads()) at::set_num_threads(num_threads());
    const c10::InferenceMode no_autograd;
    calls();
  } catch (const c10::Error& error) {
    const std::string_view message = error.what_without_backtrace();
    fail("torch: ", message.substr(0, message.find('\n')));
  }
}

}  // namespace taper::libtorch

TAPER_BACKEND_MODULE(taper::libtorch::TorchBackend)
