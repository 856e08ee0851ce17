#include "backends/cpu/max_pool.hpp"

#include <algorithm>

#include "backends/cpu/temporary.hpp"
#include "backends/cpu/walk.hpp"
#include "kernels/tensor/max_pool.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {

using backend::View;

bool can_max_pool2d(const op::MaxPool2d& op, const View& input) {
  constexpr std::int64_t kLargest = std::int64_t{1} << 26U;
  const op::Window& window = op.window;
  return std::max({input.shape()[3], window.kernel[1], window.stride[1]}) <= kLargest;
}

void max_pool2d(backend::Backend& backend, const op::MaxPool2d& op, std::span<const View> inputs,
                std::span<const View> outputs) {
  const Shape& from = inputs[0].shape();
  const Shape& to = outputs[0].shape();
  const Temporary dense = Temporary::contiguous(backend, inputs[0]);
  const kernels::MaxPool pool{
      .x = dense.data<float>(),
      .y = outputs[0].data<float>(),
      .indices = op.with_indices ? outputs[1].data<std::int32_t>() : nullptr,
      .planes = from[0] * from[1],
      .input_size = {from[2], from[3]},
      .output_size = {to[2], to[3]},
      .window = op.window};
  const std::int64_t grain = kGrain / to[3] / op.window.kernel[0] / op.window.kernel[1];
  runtime::parallel_for(pool.planes * to[2], grain, [&](std::int64_t begin, std::int64_t end) {
    kernels::max_pool_rows(pool, begin, end);
  });
}

}  // namespace taper::cpu
