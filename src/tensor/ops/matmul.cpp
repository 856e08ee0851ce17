#include "taper/ops/matmul.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "taper/ops/elementwise.hpp"
#include "tensor/access.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"
#include "tensor/composite.hpp"
#include "tensor/dispatch.hpp"

namespace taper {
namespace {

Shape leading(const Shape& shape, int dropped) {
  return Shape(std::span(shape.begin(), shape.end() - dropped));
}

Shape followed_by(Shape batch, std::int64_t rows, std::int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

/// [..., width] as a matrix.
Tensor as_rows(const Tensor& tensor) {
  return tensor.reshape({leading(tensor.shape(), 1).numel(), tensor.size(-1)});
}

/// Each operand is kept only for the other's gradient.
Tensor saved_for(const Tensor& other, const Tensor& operand) {
  return other.requires_grad() ? operand : Tensor();
}

backend::View batched_view(const Dispatch& dispatch, const Tensor& matrices, const Shape& batch) {
  backend::View view = dispatch.view(matrices);
  view.layout = broadcast_to(view.layout, followed_by(batch, matrices.size(-2), matrices.size(-1)));
  return view;
}

/// For operands of at least two axes, whose leading ones broadcast to `batch`.
Tensor multiply(const Tensor& left, const Tensor& right, const Shape& batch) {
  Tensor product = TensorAccess::allocate(
      "matmul", followed_by(batch, left.size(-2), right.size(-1)), left.dtype(), left.device());
  if (left.size(-1) == 0 || product.numel() == 0) {
    fill(product, 0);
  } else {
    const Dispatch dispatch(product);
    dispatch->matmul(batched_view(dispatch, left, batch), batched_view(dispatch, right, batch),
                     dispatch.view(product));
  }
  if (autodiff::is_recording(left, right)) {
    autodiff::record(
        product, "matmul", {left, right},
        [a = saved_for(right, left), b = saved_for(left, right)](autodiff::Pass& pass) {
          pass.give(0, [&] { return matmul(pass.gradient(), b.transpose(-2, -1)); });
          pass.give(1, [&] { return matmul(a.transpose(-2, -1), pass.gradient()); });
        });
  }
  return product;
}

}  // namespace

Tensor matmul(const Tensor& left, const Tensor& right) {
  require_alike("matmul", left, right);
  if (left.dtype() == DType::boolean) fail("matmul: expected tensors of numbers, got bool");
  const auto refuse = [&](std::string_view cause) {
    fail("matmul: ", cause, ": ", left.shape(), " on the left, ", right.shape(), " on the right");
  };
  if (left.rank() == 0 || right.rank() == 0) refuse("each operand needs an axis");
  if (left.size(-1) != right.size(right.rank() == 1 ? -1 : -2)) refuse("inner sizes differ");

  if (left.rank() == 2 && right.rank() == 2) return multiply(left, right, {});
  if (right.rank() <= 2) {
    // One tall product packs the right side once, and its gradient needs no sum over a batch.
    Shape shape = leading(left.shape(), 1);
    if (right.rank() == 2) shape.push_back(right.size(1));
    return multiply(as_rows(left), right.rank() == 1 ? right.unsqueeze(1) : right, {})
        .reshape(shape);
  }
  if (left.rank() == 1) return matmul(left.unsqueeze(0), right).squeeze(-2);
  Shape batch;
  try {
    batch = broadcast_shapes("matmul", leading(left.shape(), 2), leading(right.shape(), 2));
  } catch (const Error&) {
    refuse("leading axes do not broadcast");
  }
  return multiply(left, right, batch);
}

Tensor linear(const Tensor& input, const Tensor& weight, const Tensor& bias) {
  return std::move(call_composite(op::Linear{}, {input, weight, bias})[0]);
}

Tensors decompose(const op::Linear& /*linear*/, const Tensors& inputs) {
  Tensor result = matmul(inputs[0], inputs[1].transpose(0, 1));
  if (inputs.size() > 2) result += inputs[2];
  return {result};
}

Tensors execute_and_record(const op::Linear& linear, const Tensors& inputs) {
  Tensors outputs = execute_composite(linear, inputs);
  autodiff::record(outputs[0], "linear", inputs,
                   [x = saved_for(inputs[1], inputs[0]),
                    weight = saved_for(inputs[0], inputs[1])](autodiff::Pass& pass) {
                     const Tensor& g = pass.gradient();
                     pass.give(0, [&] { return matmul(g, weight); });
                     pass.give(1, [&] { return matmul(as_rows(g).transpose(0, 1), as_rows(x)); });
                     pass.give(2, [&] { return g; });
                   });
  return outputs;
}

}  // namespace taper
