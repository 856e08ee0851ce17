#include <random>

#include "tests/fusion/comparison.hpp"

namespace taper::test {
namespace {

using Tensors = std::vector<Tensor>;

/// Seeded ops on square matrices, with views, broadcasts, writes, reads, and work that is repeated
/// or unused. The same seed makes the same calls.
class Program {
 public:
  Program(unsigned seed, Tensors inputs) : random_(seed), pool_(std::move(inputs)) {}

  Tensors run() {
    for (std::int64_t steps = 2 + pick(24); steps > 0; --steps) {
      const std::minstd_rand before = random_;
      Tensor made = step();
      if (pick(8) == 0) {
        // The same step again; then the sequence goes on from where it was.
        const std::minstd_rand after = std::exchange(random_, before);
        made = std::exchange(pool_[0], step()) + made;
        random_ = after;
      }
      pool_.push_back(std::move(made));
      if (pick(3) == 0) pool_.erase(pool_.begin() + pick(std::ssize(pool_) - 1));
    }
    Tensors results{pool_.back()};
    for (std::int64_t more = pick(3); more > 0; --more) results.push_back(operand());
    return results;
  }

 private:
  std::int64_t pick(std::int64_t bound) {
    return static_cast<std::int64_t>(random_() >> 4U) % bound;
  }
  int axis() { return static_cast<int>(pick(2)); }

  Tensor operand() {
    const Tensor& x = pick(2) == 0 ? pool_.back() : pool_[pick(std::ssize(pool_))];
    switch (pick(12)) {
      case 0:
        return x.transpose(0, 1);
      case 1:
        return x.flip(axis());
      case 2:
        return x.narrow(0, pick(x.size(0)), 1).expand(x.shape());
      case 3:
        return x.flatten().flip(0).reshape(x.shape());
      default:
        return x;
    }
  }

  Tensor step() {
    Tensor a = operand();
    const Tensor b = operand();
    const int along = axis();
    const std::int64_t side = a.size(0);
    const std::int64_t cut = 1 + pick(side - 1);
    switch (pick(24)) {
      case 0:
        return a * b;
      case 1:
        return (a - b) / 2;
      case 2:
        return a / (b * b + 1);
      case 3:
        return tanh(a);
      case 4:
        return gelu(std::move(a));
      case 5:
        return exp(-abs(a));
      case 6:
        return where(a > b * 0.9 + 0.01, a, b * 0.9 + 0.01);
      case 7:
        return maximum(a, full_like(b, 0.3));
      case 8:
        return (a.to(DType::f64) * 0.7).to(a.dtype());
      case 9:
        return a.clone();
      case 10:
        return a - sin(b).mean(along, true);
      case 11:
        return a + (a * b).mean();
      case 12:
        return b * sigmoid(a).amax(along, true).detach();
      case 13:
        return tanh(matmul(a, b) / side + b.select(along, cut));
      case 14:
        return sin(linear(a, b, a.select(0, 0)) / side);
      case 15:
        return softmax(a, along);
      case 16:
        return layer_norm(a, {side}, b.select(0, 0), b.select(1, 0), 0.1);
      case 17:
        return cat({a.narrow(along, cut, side - cut), -b.narrow(along, 0, cut)}, along);
      case 18:
        return a.cumsum(along) / side;
      case 19:
        return index_select(a, along, arange(side, {.device = a.device()}) / 2);
      case 20:
        return index_add(a * 0.5, along, arange(side, {.device = a.device()}) / 2, b * 0.5);
      case 21:
        return a.sum().item<double>() > 0.123 ? a * 0.5 : b + 0.25;
      case 22:
        return pool_.back().assign({{0, cut}}, b.slice(0, -cut, {}) * 0.5);
      default:
        return pool_.back() *= cos(b);
    }
  }

  std::minstd_rand random_;
  Tensors pool_;
};

/// The program's results, and if `has_gradients` the gradients of the first.
Tensors outcome(unsigned seed, Tensors inputs, bool has_gradients, bool is_fused) {
  for (Tensor& input : inputs) input = has_gradients ? input.with_grad() : input;
  const auto program = [&] { return Program(seed, inputs).run(); };
  Tensors results = is_fused ? compile(program)() : program();
  if (!has_gradients) return results;
  const Gradients gradients = backward(results[0], {.gradient = inputs[0].detach()});
  for (const Tensor& input : inputs) {
    if (gradients.contains(input)) results.push_back(gradients[input]);
  }
  return results;
}

void compare_programs(Device device, DType dtype, std::int64_t side, unsigned count,
                      double tolerance) {
  manual_seed(side);
  for (unsigned seed = 1; seed <= count; ++seed) {
    // The second call finds the plan in the cache.
    for (int call = 0; call < (seed % 4 < 2 ? 2 : 1); ++call) {
      Tensors inputs(3);
      for (Tensor& input : inputs)
        input = (rand({side, side}, {.device = device}) * 2 - 1).to(dtype);
      const Tensors eager = outcome(seed * 7919, inputs, seed % 2 == 0, false);
      const Tensors fused = outcome(seed * 7919, inputs, seed % 2 == 0, true);
      ASSERT_EQ(fused.size(), eager.size());
      for (std::size_t i = 0; i < eager.size(); ++i) {
        ASSERT_TRUE(agree(fused[i], eager[i], tolerance)) << "seed " << seed << ", result " << i;
      }
    }
  }
}

// `reference` sums in an order that no layout changes, so nothing may differ at all.
TEST(RandomPrograms, AreExactOnTheReference) {
  compare_programs(Device("reference"), DType::f32, 4, 400, 0);
  compare_programs(Device("reference"), DType::f16, 3, 100, 0);
}

TEST(RandomPrograms, AgreeOnCpu) {
  compare_programs(Device("cpu"), DType::f32, 7, 200, 2e-5);
  compare_programs(Device("cpu"), DType::f32, 70, 80, 2e-5);
  compare_programs(Device("cpu"), DType::f64, 67, 30, 1e-12);
}

}  // namespace
}  // namespace taper::test
