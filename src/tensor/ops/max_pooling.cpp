#include <limits>
#include <utility>

#include "graph/shape_rules.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/pooling.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/composite.hpp"
#include "tensor/ops/index_primitives.hpp"
#include "tensor/ops/planes.hpp"

namespace taper {
namespace {

template <class Size>
ValuesAndIndices max_pool(std::string_view name, const Tensor& input,
                          const MaxPoolOptions<Size>& options, bool with_indices) {
  const Planes planes(name, input, kSpatialAxes<Size>);
  const op::MaxPool2d pool{{.kernel = as_pair(options.kernel_size, 1),
                            .stride = as_pair(options.stride.value_or(options.kernel_size), 1),
                            .padding = as_pair(options.padding, 0),
                            .dilation = as_pair(options.dilation, 1)},
                           options.ceil_mode,
                           with_indices};
  const Tensors results = as_op(name, [&] { return call_composite(pool, {planes.input()}); });
  return {planes.restore(results[0]), with_indices ? planes.restore(results[1]) : Tensor()};
}

}  // namespace

Tensor max_pool1d(const Tensor& input, const MaxPool1dOptions& options) {
  return max_pool("max_pool1d", input, options, false).values;
}

Tensor max_pool2d(const Tensor& input, const MaxPool2dOptions& options) {
  return max_pool("max_pool2d", input, options, false).values;
}

ValuesAndIndices max_pool1d_with_indices(const Tensor& input, const MaxPool1dOptions& options) {
  return max_pool("max_pool1d", input, options, true);
}

ValuesAndIndices max_pool2d_with_indices(const Tensor& input, const MaxPool2dOptions& options) {
  return max_pool("max_pool2d", input, options, true);
}

Tensors decompose(const op::MaxPool2d& pool, const Tensors& inputs) {
  constexpr double kLowest = -std::numeric_limits<double>::infinity();
  const Tensor& x = inputs[0];
  const op::Pair count =
      graph::window_positions(op::MaxPool2d::kName, pool.window, x.shape(), pool.ceil_mode);
  const Tensor padded = pad_for(pool.window, count, x, kLowest);
  Tensor best = full({x.size(0), x.size(1), count[0], count[1]}, kLowest, options_of(x));
  if (!pool.with_indices) {
    for_each_tap(pool.window, [&](const op::Pair& tap) {
      best = maximum(std::move(best), padded.slice(tap_slices(pool.window, tap, count)));
    });
    return {best};
  }

  // The padding's place is -1, so that it loses even to a real -inf.
  const auto [height, width] = plane_size(x);
  const Tensor places = pad_for(
      pool.window, count, positions(height * width, x.device()).reshape({1, 1, height, width}), -1);
  Tensor winner = full(best.shape(), -1, options_of(places));
  for_each_tap(pool.window, [&](const op::Pair& tap) {
    const auto slices = tap_slices(pool.window, tap, count);
    const Tensor candidate = padded.slice(slices);
    const Tensor wins = (candidate > best) | isnan(candidate) | (winner < 0);
    best = where(wins, candidate, std::move(best));
    winner = where(wins, places.slice(slices), std::move(winner));
  });
  return {best, winner};
}

Tensors execute_and_record(const op::MaxPool2d& pool, const Tensors& inputs) {
  Tensors outputs = execute_composite(op::MaxPool2d{pool.window, pool.ceil_mode, true}, inputs);
  autodiff::record_unary(
      outputs[0], "max_pool2d", inputs[0],
      [shape = inputs[0].shape(), winners = outputs[1].flatten(2)](const Tensor& g) {
        Tensor planes = zeros({shape[0], shape[1], shape[2] * shape[3]}, options_of(g));
        return put_along(backend::ScatterOp::add, std::move(planes), 2, winners, g.flatten(2))
            .reshape(shape);
      });
  if (!pool.with_indices) outputs.pop_back();
  return outputs;
}

}  // namespace taper
