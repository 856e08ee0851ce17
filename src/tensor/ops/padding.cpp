#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/checks.hpp"
#include "tensor/ops/index_primitives.hpp"

namespace taper {
namespace {

struct AxisPadding {
  int axis;
  std::int64_t before;
  std::int64_t after;
};

std::vector<AxisPadding> check_amounts(const Shape& shape,
                                       const std::vector<std::int64_t>& amounts) {
  if (amounts.size() % 2 != 0 || std::ssize(amounts) / 2 > shape.rank()) {
    fail("pad: expected up to ", shape.rank(), " pairs of amounts for shape ", shape, ", got ",
         amounts.size(), " amounts");
  }
  std::vector<AxisPadding> paddings;
  for (std::size_t i = 0; i < amounts.size(); i += 2) {
    const int axis = shape.rank() - 1 - static_cast<int>(i / 2);
    const auto [least, most] = std::minmax(amounts[i], amounts[i + 1]);
    if (least < -kMaxElements || most > kMaxElements || shape[axis] + least + most < 0) {
      fail("pad: cannot pad axis ", axis, " of ", shape, " by ", amounts[i], " and ",
           amounts[i + 1]);
    }
    if (least != 0 || most != 0) paddings.push_back({axis, amounts[i], amounts[i + 1]});
  }
  return paddings;
}

Shape padded_shape(Shape shape, const std::vector<AxisPadding>& paddings) {
  for (const auto& [axis, before, after] : paddings) shape[axis] += before + after;
  return shape;
}

Tensor pad_with_constant(const Tensor& input, const std::vector<AxisPadding>& paddings,
                         const Scalar& value) {
  Tensor kept = input;
  std::vector<Slice> place(input.rank());
  for (const auto& [axis, before, after] : paddings) {
    const std::int64_t size = input.size(axis);
    kept = kept.slice(axis, std::max<std::int64_t>(-before, 0),
                      std::max<std::int64_t>(size + after, 0));
    const std::int64_t start = std::max<std::int64_t>(before, 0);
    place[axis] = {start, start + kept.size(axis)};
  }
  Tensor result = full(padded_shape(input.shape(), paddings), value, options_of(input));
  result.assign(place, kept);
  return result;
}

Tensor pad_from_inside(const Tensor& input, const AxisPadding& padding, PadMode mode) {
  const std::int64_t size = input.size(padding.axis);
  const std::int64_t most = std::max(padding.before, padding.after);
  if (size == 0 || (mode == PadMode::reflect && most >= size) ||
      (mode == PadMode::circular && most > size)) {
    fail("pad: axis ", padding.axis, " of ", input.shape(), " is too short to supply ", most,
         " entries");
  }
  require_countable("pad", size + padding.before + padding.after);
  std::vector<std::int64_t> entries;
  for (std::int64_t at = -padding.before; at < size + padding.after; ++at) {
    const std::int64_t nearest = std::clamp<std::int64_t>(at, 0, size - 1);
    entries.push_back(mode == PadMode::replicate ? nearest
                      : mode == PadMode::reflect ? (2 * nearest) - at
                                                 : (at + size) % size);
  }
  return take_entries(input, padding.axis, entries);
}

}  // namespace

Tensor pad(const Tensor& input, const std::vector<std::int64_t>& amounts,
           const PadOptions& options) {
  require_defined("pad", input);
  const std::vector<AxisPadding> paddings = check_amounts(input.shape(), amounts);
  if (options.mode != PadMode::constant && options.value.real() != 0) {
    fail("pad: only the constant mode takes a value");
  }
  return as_op("pad", [&] {
    Tensor result = input.reshape(input.shape());
    if (paddings.empty()) return result;
    if (options.mode == PadMode::constant) return pad_with_constant(input, paddings, options.value);
    require_room("pad", padded_shape(input.shape(), paddings), input);
    for (const AxisPadding& padding : paddings) {
      result = pad_from_inside(result, padding, options.mode);
    }
    return result;
  });
}

}  // namespace taper
