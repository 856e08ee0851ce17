#include "base/fail.hpp"
#include "formats/layers.hpp"

namespace taper::formats {

Signal map(MapOp op, const Signal& x) { return x.network->apply(op, {x}); }

Signal map(MapOp op, const Signal& x, double operand) {
  return x.network->apply(op, {x}, {x.network->constant(Array::of<double>({}, {operand}))});
}

Signal map(MapOp op, const Signal& left, const Signal& right) {
  const auto widened = [](const Signal& x, const Signal& other) {
    if (x.channels == other.channels || other.channels == 1) return x;
    if (x.channels != 1) {
      fail("cannot combine signals of ", x.channels, " and ", other.channels, " channels");
    }
    return concat(std::vector(static_cast<std::size_t>(other.channels), x));
  };
  return left.network->apply(op, {widened(left, right), widened(right, left)});
}

Signal scaled(const Signal& x, double factor) {
  return factor == 1 ? x : map(MapOp::mul, x, factor);
}

Signal softmax(const Signal& x) { return x.network->apply(op::Softmax{.axis = 1}, {x}); }

Signal hardswish(const Signal& x) {
  return x * hardtanh(map(MapOp::add, scaled(x, 1.0 / 6), 0.5), {.low = 0, .high = 1});
}

Signal softsign(const Signal& x) {
  return map(MapOp::div, x, map(MapOp::add, map(MapOp::abs, x), 1));
}

Signal hardtanh(const Signal& x, const Clamp& clamp) {
  if (clamp.low > clamp.high) {
    fail("the lower bound ", clamp.low, " is above the upper bound ", clamp.high);
  }
  Signal y = map(MapOp::minimum, map(MapOp::maximum, x, clamp.low), clamp.high);
  const auto add_tail = [&](MapOp side, double bound, double slope) {
    if (slope != 0) y = y + scaled(map(side, map(MapOp::sub, x, bound), 0), slope);
  };
  add_tail(MapOp::minimum, clamp.low, clamp.slope_below);
  add_tail(MapOp::maximum, clamp.high, clamp.slope_above);
  return y;
}

Signal film(const Signal& x, const Signal& modulation) {
  if (modulation.channels == x.channels) return x * modulation;
  if (modulation.channels != 2 * x.channels) {
    fail("FiLM of ", x.channels, " channels needs as many scales, or twice as many with the ",
         "shifts, got ", modulation.channels);
  }
  const Signal product = x * half(modulation, 0);
  return product + half(modulation, 1);
}

Signal narrow(const Signal& x, std::int64_t start, std::int64_t length) {
  if (start == 0 && length == x.channels) return x;
  return x.network->apply(graph::Narrow{.axis = 1, .start = start, .length = length}, {x});
}

Signal half(const Signal& x, int which) {
  if (x.channels % 2 != 0) fail(x.channels, " channels do not split into halves");
  return narrow(x, which * x.channels / 2, x.channels / 2);
}

Signal concat(const std::vector<Signal>& parts) {
  if (parts.empty()) fail("expected at least one signal to join");
  if (parts.size() == 1) return parts.front();
  return parts.front().network->apply(graph::Concat{.axis = 1}, parts);
}

}  // namespace taper::formats
