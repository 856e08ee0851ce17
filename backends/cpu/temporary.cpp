#include "backends/cpu/temporary.hpp"

#include <vector>

#include "backends/cpu/map.hpp"
#include "base/element.hpp"
#include "base/shape_math.hpp"

namespace taper::cpu {

using backend::Backend;
using backend::View;

Temporary::Temporary(Backend& backend, DType dtype, const Shape& shape) {
  const std::size_t bytes = static_cast<std::size_t>(shape.numel()) * size_of(dtype);
  memory_ = {backend.allocate(bytes), {&backend, bytes}};
  view_ = {.buffer = memory_.get(), .dtype = dtype, .layout = Layout::contiguous(shape)};
}

Temporary Temporary::contiguous(Backend& backend, const View& source) {
  if (source.layout.is_contiguous()) return Temporary(source);
  Temporary copy(backend, source.dtype, source.shape());
  cpu::copy(source, copy.view_);
  return copy;
}

Temporary Temporary::widened(Backend& backend, const View& source) {
  View distinct = source;
  for (int axis = 0; axis < source.shape().rank(); ++axis) {
    if (source.strides()[axis] == 0) distinct.layout.shape[axis] = 1;
  }
  Temporary copy(backend, DType::f32, distinct.shape());
  cpu::copy(distinct, copy.view_);
  copy.view_.layout = broadcast_to(copy.view_.layout, source.shape());
  return copy;
}

void run_widened(Backend& backend, std::span<const View> inputs, std::span<const View> outputs,
                 ManyOutputKernel kernel) {
  if (!is_half(outputs[0].dtype)) return kernel(inputs, outputs);
  std::vector<Temporary> copies;
  std::vector<View> operands;
  std::vector<View> results(outputs.begin(), outputs.end());
  for (const View& input : inputs) {
    operands.push_back(copies.emplace_back(Temporary::widened(backend, input)).view());
  }
  for (View& result : results) {
    if (is_half(result.dtype))
      result = copies.emplace_back(backend, DType::f32, result.shape()).view();
  }
  kernel(operands, results);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_half(outputs[i].dtype)) copy(results[i], outputs[i]);
  }
}

void run_widened(Backend& backend, std::span<const View> inputs, const View& output,
                 SingleOutputKernel kernel) {
  run_widened(backend, inputs, {&output, 1},
              [&](std::span<const View> operands, std::span<const View> results) {
                kernel(operands, results[0]);
              });
}

}  // namespace taper::cpu
