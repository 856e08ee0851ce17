#include "taper/ops/joining.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "graph/shape_rules.hpp"
#include "tensor/access.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"

namespace taper {

Tensor cat(const std::vector<Tensor>& tensors, int axis) {
  std::vector<graph::TensorType> types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    require_same_device("cat", tensors.front(), tensor);
    types.push_back({tensor.dtype(), tensor.shape()});
  }
  const auto [dtype, shape] = graph::infer_concat(axis, types);
  Tensor result = TensorAccess::allocate("cat", shape, dtype, tensors.front().device());
  std::vector<std::int64_t> starts{0};
  for (const Tensor& tensor : tensors) {
    copy_into(result.narrow(axis, starts.back(), tensor.size(axis)), tensor);
    starts.push_back(starts.back() + tensor.size(axis));
  }
  if (autodiff::is_recording_any(tensors)) {
    autodiff::record(
        result, "cat", tensors, [axis, starts = std::move(starts)](autodiff::Pass& pass) {
          for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
            pass.give(i, [&] { return pass.gradient().slice(axis, starts[i], starts[i + 1]); });
          }
        });
  }
  return result;
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  return as_op("stack", [&] {
    std::vector<Tensor> layers;
    layers.reserve(tensors.size());
    for (const Tensor& tensor : tensors) {
      layers.push_back(tensor.unsqueeze(axis));
      if (tensor.shape() != tensors.front().shape()) {
        fail("stack: shapes differ: ", tensors.front().shape(), " and ", tensor.shape());
      }
    }
    return cat(layers, axis);
  });
}

std::vector<Tensor> split(const Tensor& input, std::int64_t size, int axis) {
  require_defined("split", input);
  const std::int64_t whole = input.size(checked_axis("split", axis, input.shape()));
  if (size < (whole > 0 ? 1 : 0))
    fail("split: cannot cut ", whole, " entries into parts of ", size);
  std::vector<Tensor> parts;
  std::int64_t start = 0;
  do {
    parts.push_back(input.narrow(axis, start, std::min(size, whole - start)));
    start += size;
  } while (start < whole);
  return parts;
}

std::vector<Tensor> split_with_sizes(const Tensor& input, const std::vector<std::int64_t>& sizes,
                                     int axis) {
  return as_op("split_with_sizes", [&] {
    require_defined("split", input);
    std::vector<Tensor> parts;
    std::int64_t start = 0;
    for (const std::int64_t size : sizes) {
      parts.push_back(input.narrow(axis, start, size));
      start += size;
    }
    if (start != input.size(axis)) {
      fail("split: the sizes add up to ", start, ", not to axis ", axis, " of ", input.shape());
    }
    return parts;
  });
}

std::vector<Tensor> unbind(const Tensor& input, int axis) {
  require_defined("unbind", input);
  std::vector<Tensor> entries(input.size(checked_axis("unbind", axis, input.shape())));
  for (std::int64_t i = 0; i < std::ssize(entries); ++i) entries[i] = input.select(axis, i);
  return entries;
}

Tensor repeat(const Tensor& input, const Shape& counts) {
  require_defined("repeat", input);
  if (counts.rank() < input.rank()) {
    fail("repeat: counts ", counts, " are too few for shape ", input.shape());
  }
  checked_numel("repeat", counts);
  return as_op("repeat", [&] {
    Shape shape = input.shape();
    while (shape.rank() < counts.rank()) shape.insert(0, 1);
    Tensor result = input.reshape(shape);
    // One axis at a time, since tiling all at once would need twice the rank.
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (counts[axis] == 1) continue;
      const std::int64_t outer = Shape(std::span(shape.begin(), axis)).numel();
      const std::int64_t inner = Shape(std::span(shape.begin() + axis, shape.end())).numel();
      const Tensor tiled = result.reshape({outer, 1, inner}).expand({-1, counts[axis], -1});
      checked_numel("repeat", {shape[axis], counts[axis]});
      shape[axis] *= counts[axis];
      result = tiled.reshape(shape);
    }
    return result;
  });
}

}  // namespace taper
