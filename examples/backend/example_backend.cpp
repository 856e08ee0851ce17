// A whole backend in plain loops on host memory. See docs/writing-a-backend.md.
// A double holds every value of its four dtypes, so one loop serves them all.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <taper/backend.hpp>
#include <vector>

namespace {

using namespace taper;
using namespace taper::backend;

/// Calls `body` with every index of `shape`, in row-major order.
template <class Body>
void for_each_index(const Shape& shape, const Body& body) {
  Shape index = shape;
  for (std::int64_t count = 0; count < shape.numel(); ++count) {
    std::int64_t rest = count;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      index[axis] = rest % shape[axis];
      rest /= shape[axis];
    }
    body(index);
  }
}

Shape with(Shape index, int axis, std::int64_t value) {
  index[axis] = value;
  return index;
}

std::int64_t offset_of(const View& view, const Shape& index) {
  return std::inner_product(index.begin(), index.end(), view.strides().begin(), std::int64_t{0});
}

double load(const View& view, const Shape& index) {
  const std::int64_t at = offset_of(view, index);
  if (view.dtype == DType::f32) return view.data<float>()[at];
  if (view.dtype == DType::f64) return view.data<double>()[at];
  return view.dtype == DType::i32 ? view.data<std::int32_t>()[at] : view.data<std::uint8_t>()[at];
}

void store(const View& view, const Shape& index, double value) {
  const std::int64_t at = offset_of(view, index);
  if (view.dtype == DType::f32) view.data<float>()[at] = static_cast<float>(value);
  if (view.dtype == DType::f64) view.data<double>()[at] = value;
  if (view.dtype == DType::i32) view.data<std::int32_t>()[at] = static_cast<std::int32_t>(value);
  if (view.dtype == DType::boolean) view.data<bool>()[at] = value != 0;
}

std::int64_t whole(double value) { return static_cast<std::int64_t>(value); }
double wrapped(std::int64_t value) { return static_cast<std::int32_t>(value); }

double add(DType dtype, double x, double y) {
  return dtype == DType::i32 ? wrapped(whole(x) + whole(y)) : x + y;
}

double multiply(DType dtype, double x, double y) {
  return dtype == DType::i32 ? wrapped(whole(x) * whole(y)) : x * y;
}

double cast(DType dtype, double x) {
  if (dtype == DType::boolean) return x != 0;
  if (dtype == DType::i32)
    return std::isnan(x) ? 0 : std::trunc(std::clamp(x, -0x1p31, 0x1p31 - 1));
  return dtype == DType::f32 ? static_cast<float>(x) : x;
}

/// Whether x comes before y in ascending order, where NaN is the largest.
bool precedes(double x, double y) { return !std::isnan(x) && (std::isnan(y) || x < y); }

/// x times a weight that vanishes faster than x grows.
double gated(double x, double weight) { return weight == 0 ? 0 : x * weight; }
double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }
double normal_cdf(double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; }
double normal_density(double x) { return std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi); }

double apply(MapOp op, DType dtype, double x, double y, double z) {
  // clang-format off
  switch (op) {
    case MapOp::cast: return x;
    case MapOp::neg: return multiply(dtype, x, -1);
    case MapOp::abs: return multiply(dtype, x, std::signbit(x) ? -1 : 1);
    case MapOp::sign: return (x > 0) - (x < 0);
    case MapOp::relu: return x < 0 ? 0 : x;
    case MapOp::logical_not: return x == 0;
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
    case MapOp::silu: return gated(x, sigmoid(x));
    case MapOp::gelu: return gated(x, normal_cdf(x));
    case MapOp::gelu_slope: return normal_cdf(x) + gated(x, normal_density(x));
    case MapOp::add: return add(dtype, x, y);
    case MapOp::sub: return add(dtype, x, -y);
    case MapOp::mul: return multiply(dtype, x, y);
    case MapOp::div: return dtype == DType::i32 ? wrapped(whole(x) / whole(y)) : x / y;
    case MapOp::minimum: return std::isnan(y) || y < x ? y : x;
    case MapOp::maximum: return std::isnan(y) || y > x ? y : x;
    case MapOp::pow: return std::pow(x, y);
    case MapOp::leaky_relu: return x > 0 ? x : x * y;
    case MapOp::elu: return x > 0 ? x : y * std::expm1(x);
    case MapOp::eq: return x == y;
    case MapOp::ne: return x != y;
    case MapOp::lt: return x < y;
    case MapOp::le: return x <= y;
    case MapOp::logical_and: return x != 0 && y != 0;
    case MapOp::logical_or: return x != 0 || y != 0;
    case MapOp::where: return x != 0 ? y : z;
    default: throw Error("example: unknown elementwise op");
  }
  // clang-format on
}

/// The total so far, with one more value.
double fold(ReduceOp op, DType dtype, double total, double next) {
  if (op == ReduceOp::sum) return add(dtype, total, next);
  if (op == ReduceOp::prod) return multiply(dtype, total, next);
  const bool wants_largest = op == ReduceOp::max || op == ReduceOp::argmax;
  return apply(wants_largest ? MapOp::maximum : MapOp::minimum, dtype, total, next, 0);
}

class ExampleBackend final : public Backend {
 public:
  explicit ExampleBackend(std::string_view device) {
    if (!device.empty()) throw Error("it has one device, which needs no name");
  }

  std::string description() const override { return "plain loops on host memory"; }

  bool supports(DType dtype) const override {
    return dtype == DType::f32 || dtype == DType::f64 || dtype == DType::i32 ||
           dtype == DType::boolean;
  }

  void map(Expr expr, std::span<const View> inputs, const View& output) override {
    std::vector<double> values(expr.size());
    for_each_index(output.shape(), [&](const Shape& index) {
      for (std::size_t i = 0; i < expr.size(); ++i) {
        const auto& [op, dtype, operands, constant] = expr[i];
        const auto [x, y, z] = operands;
        values[i] = cast(dtype, op == MapOp::input ? load(inputs[x], index)
                                : op == MapOp::constant
                                    ? constant.real()
                                    : apply(op, dtype, values[x], values[y], values[z]));
      }
      store(output, index, values.back());
    });
  }

  void reduce(ReduceOp op, const View& input, const View& output) override {
    Shape reduced = input.shape();
    for (int axis = 0; axis < reduced.rank(); ++axis) reduced[axis] /= output.shape()[axis];
    for_each_index(output.shape(), [&](const Shape& kept) {
      View part = input;
      part.layout.offset += offset_of(input, kept);
      double total = 0;
      double position = 0;
      double winner = 0;
      for_each_index(reduced, [&](const Shape& index) {
        const double next = load(part, index);
        const double folded = position == 0 ? next : fold(op, input.dtype, total, next);
        if (folded != total && !std::isnan(total)) winner = position;
        total = folded;
        ++position;
      });
      store(output, kept, op == ReduceOp::argmax || op == ReduceOp::argmin ? winner : total);
    });
  }

  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    for_each_index(with(input.shape(), axis, 1), [&](Shape index) {
      double total = op == ReduceOp::sum ? 0 : 1;
      for (; index[axis] < input.shape()[axis]; ++index[axis]) {
        total = fold(op, input.dtype, total, load(input, index));
        store(output, index, total);
      }
    });
  }

  void gather(const View& source, int axis, const View& indices, const View& output) override {
    for_each_index(output.shape(), [&](const Shape& index) {
      store(output, index, load(source, with(index, axis, whole(load(indices, index)))));
    });
  }

  void scatter(ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    for_each_index(values.shape(), [&](const Shape& index) {
      const Shape place = with(index, axis, whole(load(indices, index)));
      const double value = load(values, index);
      store(target, place,
            op == ScatterOp::add ? add(target.dtype, load(target, place), value) : value);
    });
  }

  void argsort(const View& input, int axis, bool descending, const View& output) override {
    std::vector<int> order(input.shape()[axis]);
    for_each_index(with(input.shape(), axis, 1), [&](const Shape& start) {
      const auto value = [&](int i) { return load(input, with(start, axis, i)); };
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](int first, int second) {
        return descending ? precedes(value(second), value(first))
                          : precedes(value(first), value(second));
      });
      for (int i = 0; i < std::ssize(order); ++i) store(output, with(start, axis, i), order[i]);
    });
  }

  void matmul(const View& left, const View& right, const View& output) override {
    const int last = output.shape().rank() - 1;
    for_each_index(output.shape(), [&](const Shape& index) {
      double total = 0;
      for (std::int64_t k = 0; k < left.shape()[last]; ++k) {
        const double x = load(left, with(index, last, k));
        const double y = load(right, with(index, last - 1, k));
        total = add(output.dtype, total, multiply(output.dtype, x, y));
      }
      store(output, index, total);
    });
  }
};

}  // namespace

TAPER_BACKEND_MODULE(ExampleBackend)
