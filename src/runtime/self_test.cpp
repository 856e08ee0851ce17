#include "runtime/self_test.hpp"

#include <array>
#include <functional>
#include <memory>
#include <vector>

namespace taper::runtime {
namespace {

// Large enough for vector loads, tiles and shared arrays, and no multiple of a tile.
constexpr std::int64_t kProbeSide = 68;

/// A matrix of f32 in the backend's memory.
class Probe {
 public:
  Probe(backend::Backend& backend, const Shape& shape)
      : buffer_(backend.allocate(kBytes),
                [&backend](void* owned) { backend.release(owned, kBytes); }),
        view_{buffer_.get(), DType::f32, Layout::contiguous(shape)} {}

  const backend::View& view() const { return view_; }

  static constexpr std::size_t kBytes = sizeof(float) * kProbeSide * kProbeSide;

 private:
  std::unique_ptr<void, std::function<void(void*)>> buffer_;
  backend::View view_;
};

/// The sum of each row of x (x * x), where * is elementwise.
std::vector<float> probe_sums(backend::Backend& backend, const std::vector<float>& values) {
  using backend::MapOp;
  const Shape square{kProbeSide, kProbeSide};
  const Probe x(backend, square);
  const Probe squares(backend, square);
  const Probe product(backend, square);
  const Probe sums(backend, {kProbeSide, 1});
  backend.write(x.view().buffer, values.data(), Probe::kBytes);
  const std::array<backend::Instruction, 2> squared{{{MapOp::input}, {MapOp::mul}}};
  backend.map(squared, std::span(&x.view(), 1), squares.view());
  backend.matmul(x.view(), squares.view(), product.view());
  backend.reduce(backend::ReduceOp::sum, product.view(), sums.view());
  std::vector<float> result(kProbeSide);
  backend.read(sums.view().buffer, 0, result.data(), result.size() * sizeof(float));
  return result;
}

}  // namespace

bool passes_self_test(backend::Backend& backend) {
  // Small whole numbers, whose sums are exact in any order.
  std::vector<float> values(kProbeSide * kProbeSide);
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = static_cast<float>((i * i % 101 % 7) - 3);
  }
  std::vector<float> expected(kProbeSide);
  for (std::int64_t row = 0; row < kProbeSide; ++row) {
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      expected[row] += values[(row * kProbeSide) + (i / kProbeSide)] * values[i] * values[i];
    }
  }
  try {
    return probe_sums(backend, values) == expected;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace taper::runtime
