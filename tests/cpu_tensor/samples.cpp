#include "tests/cpu_tensor/samples.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace taper::test {
namespace {

using backend::MapOp;
using backend::View;

std::minstd_rand& generator() {
  static std::minstd_rand random(7);
  return random;
}

void convert(const View& source, const View& target) {
  const backend::Instruction code[] = {{MapOp::input, source.dtype}, {MapOp::cast, target.dtype}};
  reference_backend().map(code, {&source, 1}, target);
}

Layout scrambled_layout(const Shape& shape, bool may_broadcast) {
  std::vector<int> order(shape.rank());
  std::iota(order.rbegin(), order.rend(), 0);
  if (pick(2) == 0) std::ranges::shuffle(order, generator());
  Layout layout{shape, shape, pick(3)};
  std::int64_t stride = pick(6) == 0 ? 2 : 1;
  for (const int axis : order) {
    const std::int64_t kind = pick(8);
    if (kind == 0 && may_broadcast) {
      layout.strides[axis] = 0;
      continue;
    }
    layout.strides[axis] = kind == 1 ? -stride : stride;
    if (kind == 1) layout.offset += (shape[axis] - 1) * stride;
    stride = stride * shape[axis] + (kind == 2 ? 3 : 0);
  }
  return layout;
}

std::int64_t extent(const Layout& layout) {
  std::int64_t last = layout.offset;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    last += std::max<std::int64_t>(layout.strides[axis], 0) * (layout.shape[axis] - 1);
  }
  return last + 1;
}

}  // namespace

std::int64_t pick(std::int64_t bound) { return static_cast<std::int64_t>(generator()()) % bound; }

Values uniform(std::int64_t count, double low, double high) {
  Values values(count);
  for (double& value : values) value = std::uniform_real_distribution(low, high)(generator());
  return values;
}

const Values& edge_values() {
  static const Values values = [] {
    Values all{std::numeric_limits<double>::quiet_NaN()};
    for (const double size :
         {0.0, 1e-42, 1e-6, 0.49999997, 0.5, 1.0, 1.5, 2.0, 2.5, 7.0, 90.0, 255.0, 65504.0,
          8388609.0, 0x1p31, 0x1p63, 3e38, std::numeric_limits<double>::infinity()}) {
      all.insert(all.end(), {size, -size});
    }
    return all;
  }();
  return values;
}

Operand holding(const Shape& shape, const Values& values, DType dtype, Storage storage) {
  Operand operand(shape, storage, dtype);
  assign(operand.view(), values);
  return operand;
}

Scrambled::Scrambled(const Shape& shape, DType dtype, bool may_broadcast)
    : layout_(scrambled_layout(shape, may_broadcast)),
      memory_({extent(layout_)}, Storage::contiguous, dtype),
      view_{memory_.view().buffer, dtype, layout_} {}

Shape random_shape() {
  constexpr std::array kSizes = {1, 1, 2, 3, 5, 8, 16, 17, 33, 64, 70, 130, 300, 1100, 2500};
  Shape shape;
  for (std::int64_t rank = pick(5); shape.rank() < rank;) {
    const std::int64_t size = kSizes[pick(kSizes.size())];
    if (shape.numel() * size <= 6000) shape.insert(static_cast<int>(pick(shape.rank() + 1)), size);
  }
  return shape;
}

Values values_of(const View& view) {
  Values values(view.shape().numel());
  convert(view, {values.data(), DType::f64, Layout::contiguous(view.shape())});
  return values;
}

void assign(const View& view, const Values& values) {
  Values all(view.shape().numel());
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = values[i % values.size()];
  convert({all.data(), DType::f64, Layout::contiguous(view.shape())}, view);
}

Values result_of(backend::Backend& backend, const Shape& shape, DType dtype, const Call& call) {
  const Operand output(shape, Storage::contiguous, dtype);
  call(backend, output.view());
  return output.values();
}

testing::AssertionResult matches_reference(const Shape& shape, DType dtype, const Call& call,
                                           double relative) {
  return close(result_of(cpu_backend(), shape, dtype, call),
               result_of(reference_backend(), shape, dtype, call), relative);
}

testing::AssertionResult close(const Values& actual, const Values& expected, double relative,
                               double absolute) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "sizes differ";
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const double bound =
        std::isfinite(expected[i]) ? absolute + relative * std::abs(expected[i]) : 0;
    if (actual[i] == expected[i] || std::abs(actual[i] - expected[i]) <= bound) continue;
    if (std::isnan(actual[i]) && std::isnan(expected[i])) continue;
    return testing::AssertionFailure() << "at " << i << ": " << actual[i] << " for " << expected[i];
  }
  return testing::AssertionSuccess();
}

}  // namespace taper::test
