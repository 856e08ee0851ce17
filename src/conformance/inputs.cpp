#include "conformance/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "conformance/random.hpp"

namespace taper::conformance {
namespace {

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Infinities become an integer dtype's limits, since the cast saturates.
Tensor on_reference(const std::vector<double>& values, const Shape& shape, DType dtype) {
  return from_data(values, shape, {.device = reference_device()}).to(dtype);
}

double draw(Range range, DType dtype, Fill fill, Random& random) {
  if (dtype == DType::boolean) return random.below(2);
  const double low = std::ceil(range.low);
  const double high = std::floor(range.high);
  if (is_floating_point(dtype) && (fill != Fill::ties || high < low)) {
    return range.low + ((range.high - range.low) * random.unit());
  }
  const double whole = low + random.below(static_cast<std::int64_t>(high - low) + 1);
  return dtype == DType::u8 ? std::abs(whole) : whole;
}

void plant_specials(std::vector<double>& values, Specials specials, DType dtype, Random& random) {
  std::vector<double> planted{kInfinity, -kInfinity};
  if (is_floating_point(dtype)) planted.insert(planted.end(), {0.0, -0.0, kNan, kNan});
  if (is_floating_point(dtype) && specials == Specials::nan) planted = {kNan};
  for (const double special : planted) {
    if (!values.empty()) values[random.below(std::ssize(values))] = special;
  }
}

Arrangement arrangement_of(const Case& check, std::size_t position) {
  return check.arranged_input.value_or(position) == position ? check.arrangement
                                                             : Arrangement::contiguous;
}

Tensor input_of(const Case& check, std::size_t position) {
  const Array& array = check.sample.inputs[position];
  if (!array.defined || !array.values.empty()) return literal(array, check.dtype);
  const DType dtype = array.dtype.value_or(check.dtype);
  const Range usual = is_floating_point(dtype) ? Range{-2, 2} : Range{-8, 8};
  const Range range = array.range.value_or(check.op->range.value_or(usual));

  Random random(Random(check.seed).bits() + (position << 32U) + array.shape.numel());
  std::vector<double> values(array.shape.numel());
  for (double& value : values) value = draw(range, dtype, check.fill, random);
  const bool takes_specials = position == 0 || check.op->specials == Specials::all;
  if (check.fill == Fill::specials && takes_specials && !array.dtype) {
    plant_specials(values, check.op->specials, dtype, random);
  }
  Tensor input = on_reference(values, array.shape, dtype);
  if (arrangement_of(check, position) != Arrangement::broadcast || input.rank() == 0 ||
      input.numel() == 0) {
    return input;
  }
  return input.narrow(position % 2 == 0 ? 0 : -1, 0, 1).expand(array.shape);
}

Tensor upload(const Tensor& host, Device device) { return host.clone().to(device); }

/// With `axis` last in memory.
Tensor with_innermost(const Tensor& host, int axis, Device device) {
  Axes there;
  Axes back;
  for (int i = 0; i < host.rank(); ++i) {
    if (i != axis) there.push_back(i);
    back.push_back(i == axis ? host.rank() - 1 : i < axis ? i : i - 1);
  }
  there.push_back(axis);
  return upload(host.permute(there), device).permute(back);
}

/// Inside longer rows, whose other elements would show in a result.
Tensor with_gaps(const Tensor& host, std::int64_t step, Device device) {
  const Tensor rows = host.rank() == 0 ? host.unsqueeze(0) : host;
  Shape longer = rows.shape();
  longer[rows.rank() - 1] = (rows.size(-1) * step) + 3;
  std::vector<Slice> slices(rows.rank());
  slices.back() = {1, 1 + (rows.size(-1) * step), step};
  const Scalar poison = is_floating_point(host.dtype()) ? Scalar(kNan) : Scalar(1);
  Tensor whole = full(longer, poison, {host.dtype(), host.device()});
  const Tensor view = whole.assign(slices, rows).to(device).slice(slices);
  return host.rank() == 0 ? view.squeeze() : view;
}

Tensor reversed(const Tensor& tensor) {
  Axes all;
  for (int axis = 0; axis < tensor.rank(); ++axis) all.push_back(axis);
  return tensor.flip(all);
}

Tensor without_repeats(Tensor host) {
  for (int axis = 0; axis < host.rank(); ++axis) {
    if (host.strides()[axis] == 0 && host.size(axis) > 0) host = host.narrow(axis, 0, 1);
  }
  return host;
}

}  // namespace

Device reference_device() {
  static const Device device("reference");
  return device;
}

Tensors inputs_of(const Case& check) {
  Tensors inputs(check.sample.inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) inputs[i] = input_of(check, i);
  return inputs;
}

Tensor literal(const Array& array, DType dtype) {
  if (!array.defined) return {};
  std::vector<double> values = array.values;
  if (values.size() == 1) values.resize(array.shape.numel(), array.values[0]);
  return on_reference(values, array.shape, array.dtype.value_or(dtype));
}

Tensor gradient_for(const Tensor& result, std::uint64_t seed) {
  Random random(~seed);
  std::vector<double> values(result.numel());
  for (double& value : values) value = (random.below(128) - 63.5) / 64;
  return on_reference(values, result.shape(), result.dtype());
}

Tensor place(const Tensor& input, std::size_t position, const Case& check, Device device) {
  if (!input.defined()) return input;
  switch (arrangement_of(check, position)) {
    case Arrangement::transposed:
      if (input.rank() < 2) return with_gaps(input, 2, device);
      return with_innermost(input, input.rank() - 2, device);
    case Arrangement::channels_last:
      return input.rank() < 2 ? upload(input, device) : with_innermost(input, 1, device);
    case Arrangement::padded:
      return with_gaps(input, 1, device);
    case Arrangement::stepped:
      return with_gaps(input, 2, device);
    case Arrangement::flipped:
      return reversed(upload(reversed(input), device));
    case Arrangement::broadcast:
      return upload(without_repeats(input), device).expand(input.shape());
    case Arrangement::elsewhere:
      return upload(input, device == reference_device() ? Device("cpu") : reference_device());
    default:
      return upload(input, device);
  }
}

}  // namespace taper::conformance
