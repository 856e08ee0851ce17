#include "conformance/chain.hpp"

#include <array>
#include <string>

#include "base/fail.hpp"
#include "conformance/random.hpp"

namespace taper::conformance {
namespace {

constexpr int kSteps = 12;
/// Steps that grow a tensor are not taken from this size on.
constexpr std::int64_t kRoomy = 100;

std::string listed(const Shape& numbers) {
  std::string list;
  for (const std::int64_t number : numbers) list += text(number, ',');
  return list;
}

class Chain {
 public:
  Chain(std::uint64_t seed, const Shape& input, const ApplyStep& apply)
      : random_(seed), shapes_{input}, apply_(apply) {}

  void add_view() {
    const int axis = any_axis();
    const std::int64_t size = shape()[axis];
    switch (random_.below(6)) {
      case 0:
        return then("transpose", text("axes=", axis, ',', any_axis()));
      case 1:
        return then("flip", text("axes=", axis));
      case 2:
        return then("slice axis",
                    text("axis=", axis, " start=", size > 2 ? 1 : 0, " step=", size > 3 ? 2 : 1));
      case 3:
        return then("flatten", text("axes=", axis, ',', std::min(axis + 1, shape().rank() - 1)));
      case 4:
        return split_axis(axis);
      default:
        return repeat_along_new_axis(axis);
    }
  }

  void add_op() {
    const int along = any_axis();
    const std::string axis = text("axis=", along);
    const bool can_grow = shape().numel() < kRoomy;
    const std::size_t before = last();
    switch (random_.below(7)) {
      case 0:
        return then(std::array{"tanh", "sin", "gelu", "sigmoid"}[random_.below(4)], "");
      case 1:
        then("mean", text("keepdim=1 axes=", any_axis()));
        return combine("sub", "", before);
      case 2:
        then("softmax", axis);
        return combine("add", "", before);
      case 3:
        then("cumsum", axis);
        divide_by(shape()[along]);
        return then("sin", "");
      case 4:
        then("cos", "");
        return combine(can_grow ? "cat" : "mul", axis, before);
      case 5:
        if (shape().rank() < 2 || !can_grow) return;
        then("transpose", "axes=-1,-2");
        combine("matmul", "", before);
        divide_by(shapes_[before][shapes_[before].rank() - 1]);
        return then("tanh", "");
      default:
        then("sin", "");
        return combine("mul", "", earliest_like(before));
    }
  }

  bool flip_coin() { return random_.below(2) == 0; }

 private:
  std::size_t last() const { return shapes_.size() - 1; }
  Shape shape() const { return shapes_.back(); }
  int any_axis() { return random_.below(shape().rank()); }

  std::size_t earliest_like(std::size_t value) const {
    std::size_t earliest = 0;
    while (shapes_[earliest] != shapes_[value]) ++earliest;
    return earliest;
  }

  void run(std::string_view op, const std::string& settings,
           const std::vector<std::size_t>& operands) {
    const std::vector<Sample> parsed = parse_samples(settings);
    shapes_.push_back(apply_(op, parsed.empty() ? Settings() : parsed[0].settings, operands));
  }
  void then(std::string_view op, const std::string& settings) { run(op, settings, {last()}); }
  void combine(std::string_view op, const std::string& settings, std::size_t other) {
    run(op, settings, {other, last()});
  }

  /// Keeps a sum near 1. The sine of a large one magnifies its rounding, and a chain of such steps
  /// fails a backend that is right.
  void divide_by(std::int64_t terms) { then("div by number", text("value=", terms)); }

  void split_axis(int axis) {
    Shape split = shape();
    if (split.rank() > 4) return;
    const std::int64_t factor = split[axis] % 2 == 0 ? 2 : split[axis] % 3 == 0 ? 3 : 1;
    split[axis] /= factor;
    split.insert(axis, factor);
    then("reshape", "shape=" + listed(split));
  }

  void repeat_along_new_axis(int axis) {
    Shape grown = shape();
    if (grown.rank() > 4 || grown.numel() >= kRoomy) return;
    grown.insert(axis, 2);
    then("unsqueeze", text("axes=", axis));
    then("expand", "shape=" + listed(grown));
  }

  Random random_;
  std::vector<Shape> shapes_;
  const ApplyStep& apply_;
};

}  // namespace

void draw_chain(std::uint64_t seed, int number, const Shape& input, const ApplyStep& apply) {
  Chain chain(Random(seed).bits() + number, input, apply);
  for (int step = 0; step < kSteps; ++step) {
    if (chain.flip_coin()) {
      chain.add_view();
    } else {
      chain.add_op();
    }
  }
}

}  // namespace taper::conformance
