#include "backends/cpu/temporary.hpp"

#include <array>
#include <vector>

#include "base/element.hpp"
#include "base/shape_math.hpp"

namespace taper::cpu {
namespace {

using backend::Backend;
using backend::MapOp;
using backend::View;

void copy_values(Backend& backend, const View& source, const View& target) {
  const std::array<backend::Instruction, 2> code{
      {{.op = MapOp::input, .dtype = source.dtype}, {.op = MapOp::cast, .dtype = target.dtype}}};
  backend.map({code.data(), source.dtype == target.dtype ? 1U : 2U}, {&source, 1}, target);
}

}  // namespace

Temporary::Temporary(Backend& backend, DType dtype, const Shape& shape) {
  const std::size_t bytes = static_cast<std::size_t>(shape.numel()) * size_of(dtype);
  memory_ = {backend.allocate(bytes), {&backend, bytes}};
  view_ = {.buffer = memory_.get(), .dtype = dtype, .layout = Layout::contiguous(shape)};
}

Temporary Temporary::contiguous(Backend& backend, const View& source) {
  if (source.layout.is_contiguous()) return Temporary(source);
  Temporary copy(backend, source.dtype, source.shape());
  copy_values(backend, source, copy.view_);
  return copy;
}

Temporary Temporary::widened(Backend& backend, const View& source) {
  View distinct = source;
  for (int axis = 0; axis < source.shape().rank(); ++axis) {
    if (source.strides()[axis] == 0) distinct.layout.shape[axis] = 1;
  }
  Temporary copy(backend, DType::f32, distinct.shape());
  copy_values(backend, distinct, copy.view_);
  copy.view_.layout = broadcast_to(copy.view_.layout, source.shape());
  return copy;
}

void run_widened(Backend& backend, std::span<const View> inputs, const View& output,
                 SingleOutputKernel kernel) {
  if (!is_half(output.dtype)) return kernel(inputs, output);
  std::vector<Temporary> copies;
  std::vector<View> views;
  for (const View& input : inputs) {
    views.push_back(copies.emplace_back(Temporary::widened(backend, input)).view());
  }
  const Temporary result(backend, DType::f32, output.shape());
  kernel(views, result.view());
  copy_values(backend, result.view(), output);
}

}  // namespace taper::cpu
