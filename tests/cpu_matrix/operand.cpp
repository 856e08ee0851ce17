#include "tests/cpu_matrix/operand.hpp"

#include <cmath>
#include <cstring>
#include <random>

#include "backends/cpu/cpu_backend.hpp"
#include "backends/reference/reference_backend.hpp"

namespace taper::test {
namespace {

using backend::MapOp;
using backend::View;

void cast(const View& source, const View& target) {
  const std::array<backend::Instruction, 2> code{
      {{.op = MapOp::input, .dtype = source.dtype}, {.op = MapOp::cast, .dtype = target.dtype}}};
  reference_backend().map(code, {&source, 1}, target);
}

Layout lay_out(const Shape& shape, Storage storage) {
  Layout layout{.shape = shape, .strides = shape};
  const int last = shape.rank() - 1;
  std::int64_t stride = storage == Storage::spaced ? 2 : 1;
  for (int place = last; place >= 0; --place) {
    const bool swaps = storage == Storage::transposed && last > 0 && place >= last - 1;
    const int axis = swaps ? 2 * last - 1 - place : place;
    layout.strides[axis] = storage == Storage::reversed ? -stride : stride;
    if (storage == Storage::reversed) layout.offset += (shape[axis] - 1) * stride;
    stride *= shape[axis] + (storage == Storage::padded && place == last ? 67 : 0);
  }
  if (storage == Storage::broadcast) layout.shape[0] = 1;
  return layout;
}

}  // namespace

backend::Backend& cpu_backend() {
  static const auto backend = cpu::make_backend();
  return *backend;
}

backend::Backend& reference_backend() {
  static const auto backend = reference::make_backend();
  return *backend;
}

Operand::Operand(const Shape& shape, Storage storage, DType dtype, double unit) {
  const Layout layout = lay_out(shape, storage);
  std::int64_t last = layout.offset;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (layout.strides[axis] > 0) last += (layout.shape[axis] - 1) * layout.strides[axis];
  }
  const std::size_t size = (last + 1) * size_of(dtype);
  bytes_.reset(new std::byte[size]);
  std::memset(bytes_.get(), 0xFF, size);
  view_ = {.buffer = bytes_.get(), .dtype = dtype, .layout = layout};

  static std::minstd_rand random(1);
  std::vector<double> values(layout.shape.numel());
  for (double& value : values) value = (static_cast<double>(random() % 9) - 4) * unit;
  cast({values.data(), DType::f64, Layout::contiguous(layout.shape)}, view_);
  view_.layout.shape = shape;
  if (storage == Storage::broadcast) view_.layout.strides[0] = 0;
}

std::vector<double> Operand::values() const {
  std::vector<double> values(shape().numel());
  cast(view_, {values.data(), DType::f64, Layout::contiguous(shape())});
  return values;
}

float& Operand::at(const Shape& index) {
  auto* element = view_.data<float>();
  for (int axis = 0; axis < index.rank(); ++axis) element += index[axis] * view_.strides()[axis];
  return *element;
}

std::vector<double> run_kernel(const op::Composite& composite, const std::vector<Operand>& inputs,
                               const Shape& output_shape) {
  std::vector<View> views;
  views.reserve(inputs.size());
  for (const Operand& input : inputs) views.push_back(input.view());
  const Operand output(output_shape, Storage::contiguous, views[0].dtype);
  cpu_backend().prepare(composite, views)(composite, views, {&output.view(), 1});
  return output.values();
}

testing::AssertionResult same_values(const std::vector<double>& actual,
                                     const std::vector<double>& expected, double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= tolerance) continue;
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    return testing::AssertionFailure()
           << "element " << i << " is " << actual[i] << ", not " << expected[i];
  }
  return testing::AssertionSuccess();
}

testing::AssertionResult same_on_any_threads(const std::function<std::vector<double>()>& compute) {
  const int before = num_threads();
  set_num_threads(1);
  const std::vector<double> alone = compute();
  testing::AssertionResult result = testing::AssertionSuccess();
  for (const int threads : {2, 7}) {
    set_num_threads(threads);
    if (result) result = same_values(compute(), alone) << " on " << threads << " threads";
  }
  set_num_threads(before);
  return result;
}

}  // namespace taper::test
