#include "formats/nam/activation.hpp"

#include <memory>

#include "formats/messages.hpp"
#include "formats/rearrange.hpp"

namespace taper::formats::nam {
namespace {

constexpr double kDefaultSlope = 0.01;

Activation with_slopes(const Json& list, Width width) {
  Array slopes = list.numbers();
  if (slopes.shape == Shape{width.stored}) {
    slopes = cropped(slopes, {width.kept});
  } else if (slopes.shape != Shape{1}) {
    list.refuse("must have shape ", Shape{width.stored}, ", but has ", slopes.shape);
  }
  // Shared, because one activation may be copied for every layer.
  return [shared = std::make_shared<const Array>(std::move(slopes))](const Signal& x) {
    return prelu(x, *shared);
  };
}

Activation clamped(const Clamp& clamp) {
  return [clamp](const Signal& x) { return hardtanh(x, clamp); };
}

/// The rational function that NAM's engine means by Fasttanh. A file that names it gets it,
/// though here it is slower than the exact tanh.
Signal rational_tanh(const Signal& x) {
  const Signal size = map(MapOp::abs, x);
  const auto line = [&](double slope, double offset) {
    return map(MapOp::add, scaled(size, slope), offset);
  };
  const Signal square = x * x;
  const Signal cubic = square * line(0.821226666969744, 0.893229853513558);
  const Signal numerator = x * (cubic + line(2.45550750702956, 2.45550750702956));
  constexpr double kOffset = 2.44506634652299;
  const Signal quadratic = size * line(0.814642734961073, 1);
  const Signal quartic = quadratic * map(MapOp::add, square, kOffset);
  return map(MapOp::div, numerator, map(MapOp::add, quartic, kOffset));
}

}  // namespace

Activation activation_of(MapOp op) {
  return [op](const Signal& x) { return map(op, x); };
}

Activation read_activation(const Json& config, Width width) {
  const bool has_parameters = config.is_object();
  const std::string_view name = has_parameters ? config["type"].string() : config.string();
  const auto parameter = [&](std::string_view key, double missing) {
    return has_parameters ? config.number_or(key, missing) : missing;
  };

  if (name == "Tanh") return activation_of(MapOp::tanh);
  if (name == "Fasttanh") return rational_tanh;
  if (name == "Sigmoid") return activation_of(MapOp::sigmoid);
  if (name == "ReLU") return activation_of(MapOp::relu);
  if (name == "SiLU") return activation_of(MapOp::silu);
  if (name == "Hardswish") return hardswish;
  if (name == "Softsign") return softsign;
  if (name == "Hardtanh") return clamped({});
  if (name == "LeakyHardtanh" || name == "LeakyHardTanh") {
    return clamped({.low = parameter("min_val", -1),
                    .high = parameter("max_val", 1),
                    .slope_below = parameter("min_slope", kDefaultSlope),
                    .slope_above = parameter("max_slope", kDefaultSlope)});
  }
  if (name == "PReLU" && has_parameters && config.find("negative_slopes")) {
    return with_slopes(config["negative_slopes"], width);
  }
  if (name == "PReLU" || name == "LeakyReLU") {
    return [slope = parameter("negative_slope", kDefaultSlope)](const Signal& x) {
      return map(MapOp::leaky_relu, x, slope);
    };
  }
  config.refuse("is ", excerpt(name), ", which is not a supported activation");
}

}  // namespace taper::formats::nam
