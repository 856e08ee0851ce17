#include "kernels/stream/plain.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace taper::kernels::stream {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// One value of a signal that may be the caller's input.
template <class T>
T read(const Signal& signal, const T* value) {
  return signal.slot == kInputSlot && !std::isfinite(*value) ? T{0} : *value;
}

double activate(Activation activation, double x, double slope) {
  constexpr std::array kOps = {MapOp::input, MapOp::relu, MapOp::leaky_relu, MapOp::tanh,
                               MapOp::sigmoid};
  return apply(kOps[static_cast<std::size_t>(activation)], x, slope);
}

template <class T>
T affine_value(Activation activation, const Panel<T>& panel, T* const* slots, int row, int frame) {
  std::ptrdiff_t position = row;
  const auto next_weight = [&] {
    position += panel.width;
    return static_cast<double>(panel.weights[position - panel.width]);
  };
  double sum = next_weight();
  const double slope = activation == Activation::leaky_relu ? next_weight() : 0;
  for (const Diagonal& diagonal : panel.diagonals) {
    sum += next_weight() * diagonal.signal.at(slots, row, frame)[diagonal.offset];
  }
  for (const Run& run : panel.runs) {
    const T* values = run.at(slots, frame);
    for (std::ptrdiff_t k = 0; k < run.count; ++k) sum += next_weight() * values[k * run.step];
  }
  return static_cast<T>(activate(activation, sum, slope));
}

template <class T>
void affine(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Affine<T>&>(base);
  for (const Panel<T>& panel : step.panels) {
    for (int t = 0; t < frames; ++t) {
      for (int row = 0; row < panel.rows; ++row) {
        *step.output.at(slots, panel.first_row + row, t) =
            affine_value(step.activation, panel, slots, row, t);
      }
    }
  }
}

double saturating_tanh(double x) { return std::isnan(x) ? 1 : std::tanh(x); }
double gate(double halved_sum) { return (1 + saturating_tanh(halved_sum)) / 2; }

/// One unit's sums: i, f, g, o for an LSTM, and r, z, n's input side, n's recurrent side for a GRU.
template <class T>
std::array<double, 4> gate_sums(const Recurrent<T>& step, int unit, const T* x, const T* h) {
  const int gates = gate_count(step.cell);
  const T* column = step.weights + unit / step.lanes * gates * step.lanes + unit % step.lanes;
  std::array<double, 4> sums{};
  const auto add = [&](double value, bool is_recurrent) {
    for (std::ptrdiff_t g = 0; g < gates; ++g) {
      sums[static_cast<std::size_t>(is_recurrent && g == gates - 1 ? 3 : g)] +=
          column[g * step.lanes] * value;
    }
    column += step.column_size;
  };
  add(1, false);
  add(1, true);
  for (int k = 0; k < step.inputs; ++k) add(x[k], false);
  for (int k = 0; k < step.units; ++k) add(h[k], true);
  return sums;
}

template <class T>
void recurrent(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Recurrent<T>&>(base);
  T* h = slots[step.state_slot];
  T* c = h + std::ptrdiff_t{step.vectors} * step.lanes;
  for (int t = 0; t < frames; ++t) {
    T* output = step.output.at(slots, 0, t);
    for (int unit = 0; unit < step.units; ++unit) {
      const auto sums = gate_sums(step, unit, step.input.at(slots, 0, t), h);
      if (step.cell == Cell::lstm) {
        c[unit] =
            static_cast<T>(gate(sums[1]) * c[unit] + gate(sums[0]) * saturating_tanh(sums[2]));
        output[unit] = static_cast<T>(gate(sums[3]) * std::tanh(c[unit]));
      } else {
        const double z = gate(sums[1]);
        const double n = saturating_tanh(sums[2] + gate(sums[0]) * sums[3]);
        output[unit] = static_cast<T>((1 - z) * n + z * h[unit]);
      }
    }
    std::copy_n(output, step.units, h);
  }
}

template <class T>
void map(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Map&>(base);
  const auto& [left, right] = step.operands;
  for (int row = 0; row < step.rows; ++row) {
    for (int i = 0; i < frames * step.values_per_frame; ++i) {
      step.output.at(slots, row, 0)[i] =
          static_cast<T>(apply(step.op, read(left, left.at(slots, row, 0) + i),
                               read(right, right.at(slots, row, 0) + i)));
    }
  }
}

template <class T>
void softmax(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Softmax&>(base);
  for (int t = 0; t < frames; ++t) {
    T* y = step.output.at(slots, 0, t);
    for (int c = 0; c < step.channels; ++c) y[c] = read(step.input, step.input.at(slots, c, t));
    const T largest = *std::max_element(y, y + step.channels);
    double sum = 0;
    for (int c = 0; c < step.channels; ++c) sum += y[c] = std::exp(y[c] - largest);
    for (int c = 0; c < step.channels; ++c) y[c] = static_cast<T>(y[c] / sum);
  }
}

}  // namespace

bool can_map(MapOp op) {
  return op >= MapOp::neg && op <= MapOp::elu && op != MapOp::logical_not &&
         op != MapOp::gelu_slope;
}

double apply(MapOp op, double x, double y) noexcept {
  // clang-format off
  switch (op) {
    case MapOp::neg: return -x;
    case MapOp::abs: return std::abs(x);
    case MapOp::sign: return (x > 0 ? 1 : 0) - (x < 0 ? 1 : 0);
    case MapOp::relu: return x < 0 ? 0 : x;
    case MapOp::reciprocal: return 1 / x;
    case MapOp::sqrt: return std::sqrt(x);
    case MapOp::rsqrt: return 1 / std::sqrt(x);
    case MapOp::exp: return std::exp(x);
    case MapOp::expm1: return std::expm1(x);
    case MapOp::log: return std::log(x);
    case MapOp::log1p: return std::log1p(x);
    case MapOp::sin: return std::sin(x);
    case MapOp::cos: return std::cos(x);
    case MapOp::tanh: return std::tanh(x);
    case MapOp::sigmoid: return sigmoid(x);
    case MapOp::erf: return std::erf(x);
    case MapOp::floor: return std::floor(x);
    case MapOp::ceil: return std::ceil(x);
    case MapOp::round: return std::nearbyint(x);
    case MapOp::silu: return x * sigmoid(x);
    case MapOp::gelu: return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case MapOp::add: return x + y;
    case MapOp::sub: return x - y;
    case MapOp::mul: return x * y;
    case MapOp::div: return x / y;
    case MapOp::minimum: return std::isnan(y) ? y : std::min(x, y);
    case MapOp::maximum: return std::isnan(y) ? y : std::max(x, y);
    case MapOp::pow: return std::pow(x, y);
    case MapOp::leaky_relu: return x > 0 ? x : x * y;
    case MapOp::elu: return x > 0 ? x : y * std::expm1(x);
    default: return x;
  }
  // clang-format on
}

template <class T>
void copy(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Copy&>(base);
  for (int c = 0; c < step.channels; ++c) {
    for (int t = 0; t < frames; ++t) {
      *step.output.at(slots, step.first_channel + c, t) =
          read(step.input, step.input.at(slots, c, t));
    }
  }
}

template <class T>
void hold(const Step& base, T* const* slots, int frames) noexcept {
  const auto& step = static_cast<const Hold&>(base);
  T* held = slots[step.state_slot];
  T& wait = held[step.channels];
  for (int t = 0; t < frames; ++t) {
    for (int c = 0; c < step.channels; ++c) {
      if (wait == 0) held[c] = *step.input.at(slots, c, t);
      *step.output.at(slots, c, t) = held[c];
    }
    wait = (wait == 0 ? static_cast<T>(step.period) : wait) - 1;
  }
}

template <class T>
KernelTable<T> plain_kernels() {
  return {.channel_lanes = 4,
          .affine = [](const Affine<T>&) -> Kernel<T> { return affine<T>; },
          .recurrent = [](const Recurrent<T>&) -> Kernel<T> { return recurrent<T>; },
          .map = [](const Map&) -> Kernel<T> { return map<T>; },
          .softmax = [](const Softmax&) -> Kernel<T> { return softmax<T>; }};
}

template void copy(const Step&, float* const*, int) noexcept;
template void copy(const Step&, double* const*, int) noexcept;
template void hold(const Step&, float* const*, int) noexcept;
template void hold(const Step&, double* const*, int) noexcept;
template KernelTable<float> plain_kernels();
template KernelTable<double> plain_kernels();

}  // namespace taper::kernels::stream
