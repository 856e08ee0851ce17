#include "taper/ops/indexing.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/access.hpp"
#include "tensor/checks.hpp"
#include "tensor/ops/index_primitives.hpp"

namespace taper {
namespace {

using backend::ScatterOp;

constexpr int kNoAxis = -1;

/// The corner of `tensor` that `index` reaches, with all of `free_axis`.
std::vector<Slice> corner(std::string_view op, std::string_view role, const Tensor& tensor,
                          const Tensor& index, int free_axis) {
  std::vector<Slice> slices;
  bool fits = index.rank() == tensor.rank();
  for (int axis = 0; fits && axis < index.rank(); ++axis) {
    fits = axis == free_axis || index.size(axis) <= tensor.size(axis);
    slices.push_back(axis == free_axis ? Slice{} : Slice{0, index.size(axis)});
  }
  if (!fits) {
    fail(op, ": indices of shape ", index.shape(), " do not fit ", role, " of shape ",
         tensor.shape());
  }
  return slices;
}

/// Returns the axis. The input and the indices have at least one.
int check_indices(std::string_view op, const Tensor& input, int axis, const Tensor& index) {
  require_same_device(op, input, index);
  axis = checked_axis_or_scalar(op, axis, input);
  require_indices_below(op, index, at_least_1d(input).size(axis));
  return axis;
}

void require_vector(std::string_view op, const Tensor& index) {
  if (index.rank() > 1) fail(op, ": expected a vector of indices, got shape ", index.shape());
}

Tensor scatter_with(std::string_view name, ScatterOp op, Tensor input, int axis,
                    const Tensor& given_index, const Operand& source) {
  axis = check_indices(name, input, axis, given_index);
  if (op == ScatterOp::add && input.dtype() == DType::boolean) {
    fail(name, ": expected a tensor of numbers, got bool");
  }
  const Tensor index = at_least_1d(given_index);
  Tensor values = at_least_1d(checked_operand(name, source, input));
  if (TensorAccess::tensor(source) == nullptr) values = values.expand(index.shape());
  values = values.slice(corner(name, "a source", values, index, kNoAxis));

  const Shape shape = input.shape();
  input = at_least_1d(input);
  const std::vector<Slice> reached = corner(name, "an input", input, index, axis);
  if (const Shape part = input.slice(reached).shape(); part == input.shape()) {
    input = put_along(op, std::move(input), axis, index, values);
  } else {
    const Tensor updated = put_along(op, input.slice(reached), axis, index, values);
    input.assign(reached, updated);
  }
  return input.reshape(shape);
}

Tensor triangle(std::string_view op, const Tensor& input, std::int64_t diagonal, bool upper) {
  require_defined(op, input);
  if (input.rank() < 2) fail(op, ": expected at least 2 axes, got shape ", input.shape());
  const std::int64_t rows = input.size(-2);
  const std::int64_t columns = input.size(-1);
  require_countable(op, std::max(rows, columns));
  const Tensor above =
      positions(columns, input.device()) - positions(rows, input.device()).unsqueeze(1);
  diagonal = std::clamp(diagonal, -rows, columns);
  return where(upper ? above >= diagonal : above <= diagonal, input, 0);
}

}  // namespace

Tensor gather(const Tensor& input, int axis, const Tensor& index) {
  axis = check_indices("gather", input, axis, index);
  const Tensor source = at_least_1d(input);
  const Tensor places = at_least_1d(index);
  const std::vector<Slice> reached = corner("gather", "an input", source, places, axis);
  const bool is_whole = source.detach().slice(reached).shape() == source.shape();
  return take_along(is_whole ? source : source.slice(reached), axis, places).reshape(index.shape());
}

Tensor scatter(Tensor input, int axis, const Tensor& index, const Operand& source) {
  return scatter_with("scatter", ScatterOp::assign, std::move(input), axis, index, source);
}

Tensor scatter_add(Tensor input, int axis, const Tensor& index, const Operand& source) {
  return scatter_with("scatter_add", ScatterOp::add, std::move(input), axis, index, source);
}

Tensor index_select(const Tensor& input, int axis, const Tensor& index) {
  axis = check_indices("index_select", input, axis, index);
  require_vector("index_select", index);
  if (input.rank() == 0 && index.numel() != 1) {
    fail("index_select: a tensor of rank 0 takes one index, got ", index.numel());
  }
  const Tensor source = at_least_1d(input);
  const Tensor result = take_along(source, axis, spread_along(index, axis, source.shape()));
  return input.rank() == 0 ? result.squeeze() : result;
}

Tensor index_add(Tensor input, int axis, const Tensor& index, const Tensor& source) {
  axis = check_indices("index_add", input, axis, index);
  require_vector("index_add", index);
  require_defined("index_add", source);
  if (input.dtype() == DType::boolean) fail("index_add: expected a tensor of numbers, got bool");
  const Shape shape = input.shape();
  input = at_least_1d(input);
  const Tensor places = spread_along(index, axis, input.shape());
  const Tensor values = at_least_1d(source);
  require_parameter("index_add", "a source", values, input, places.shape());
  return put_along(ScatterOp::add, std::move(input), axis, places, values).reshape(shape);
}

Tensor embedding(const Tensor& indices, const Tensor& weight) {
  require_same_device("embedding", indices, weight);
  if (weight.rank() != 2) {
    fail("embedding: expected a weight of shape [count, width], got ", weight.shape());
  }
  return as_op("embedding", [&] {
    Shape shape = indices.shape();
    shape.push_back(weight.size(1));
    return index_select(weight, 0, indices.flatten()).reshape(shape);
  });
}

Tensor one_hot(const Tensor& indices, std::int64_t num_classes) {
  require_index_dtype("one_hot", indices);
  if (num_classes < -1 || (num_classes == -1 && indices.numel() == 0)) {
    fail("one_hot: cannot make ", num_classes, " classes for indices of shape ", indices.shape());
  }
  if (num_classes == -1) {
    num_classes = std::clamp<std::int64_t>(indices.max().item<std::int64_t>(), 0, kMaxElements) + 1;
  }
  require_countable("one_hot", num_classes);
  require_indices_below("one_hot", indices, num_classes);
  return as_op("one_hot", [&] {
    return (indices.unsqueeze(-1) == arange(num_classes, options_of(indices))).to(indices.dtype());
  });
}

Tensor argwhere(const Tensor& input) {
  require_defined("argwhere", input);
  require_countable("argwhere", input.numel());
  const Tensor found = input.to(DType::boolean).flatten();
  const auto count = found.sum().item<std::int64_t>();
  const TensorOptions as_indices{DType::i32, input.device()};
  if (count == 0 || input.rank() == 0) return zeros({count, input.rank()}, as_indices);

  // Each hit goes to the slot of its rank among the hits; every miss goes to a spare slot 0.
  const Tensor slots = where(found, found.cumsum(0), 0);
  Tensor flat = put_along(ScatterOp::assign, zeros({count + 1}, as_indices), 0, slots,
                          positions(input.numel(), input.device()))
                    .narrow(0, 1, count);
  std::vector<Tensor> coordinates(input.rank());
  for (int axis = input.rank() - 1; axis >= 0; --axis) {
    const Tensor outer = flat / input.size(axis);
    coordinates[axis] = flat - outer * input.size(axis);
    flat = outer;
  }
  return stack(coordinates, 1);
}

Tensor tril(const Tensor& input, std::int64_t diagonal) {
  return triangle("tril", input, diagonal, false);
}

Tensor triu(const Tensor& input, std::int64_t diagonal) {
  return triangle("triu", input, diagonal, true);
}

}  // namespace taper
