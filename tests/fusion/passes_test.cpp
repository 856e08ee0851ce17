// What a compiled function asks of its backend.

#include "tests/fusion/comparison.hpp"

namespace taper::test {
namespace {

constexpr std::int64_t kSide = 128;
constexpr std::ptrdiff_t kBytes = kSide * kSide * sizeof(float);

class Passes : public ::testing::Test {
 protected:
  const Tensor x = drawn({kSide, kSide});
  const Tensor y = drawn({kSide, kSide});
  const Tensor row = drawn({kSide});
};

TEST_F(Passes, AChainIsOneMapAndOneBuffer) {
  const Work work = fused_work([&] { return where(x > y, x * (erf(x / 3) + 1), y + row) / 2; });
  EXPECT_EQ(work.calls, "map");
  EXPECT_EQ(work.steps, 8U);
  EXPECT_EQ(work.peak_bytes, kBytes);
}

TEST_F(Passes, AChainRunsThroughViewsAndCasts) {
  const auto function = [&] {
    const Tensor turned = (exp(x) + row).transpose(0, 1).flip(0).slice(1, 3, {}, 2);
    return (turned.to(DType::f16) * 3).unsqueeze(0).to(DType::f64);
  };
  EXPECT_EQ(fused_work(function).calls, "map");
}

TEST_F(Passes, WhatIsBroadcastIsWorkedOutOnlyOnce) {
  EXPECT_EQ(fused_work([&] { return exp(row) * x + 1; }).calls, "map map");
}

TEST_F(Passes, DeadWorkIsNotDone) {
  const Work work = fused_work([&] {
    const Tensor unused = softmax(matmul(x, y), 1).sum();
    return x + y;
  });
  EXPECT_EQ(work.calls, "map");
}

TEST_F(Passes, RepeatedWorkIsDoneOnce) {
  EXPECT_EQ(fused_work([&] { return exp(x * 2) + exp(x * 2); }).steps, 3U);
  EXPECT_EQ(fused_work([&] { return matmul(x, y) * matmul(x, y); }).calls, "matmul_map");
}

TEST_F(Passes, WorkThatDiffersInOneSettingIsNotMerged) {
  fused_work([&] { return x.cumsum(0) - x.cumsum(1); });
  fused_work([&] { return softmax(x, 0) - log_softmax(x, 0); });
  fused_work([&] { return reciprocal(abs(x) * 0.0) - reciprocal(abs(x) * -0.0); });
  fused_work([&] { return exp(x.select(0, 1)) - exp(x.select(0, 2)); });
}

TEST_F(Passes, OnlyAPowerOfTwoIsMultipliedForADivision) {
  for (const double divisor : {3.0, 0.1, -4.0, 0x1p-140, 0x1p127, 0.0}) {
    fused_work([&] { return (x + 0) / divisor; });
  }
}

TEST_F(Passes, AValueThatIsReadByTwoKernelsIsStored) {
  const Work work = fused_work([&] {
    const Tensor weights = exp(x);
    return weights / weights.sum(1, true);
  });
  EXPECT_EQ(work.calls, "map reduce map");
  EXPECT_EQ(work.steps, 2U);
  EXPECT_LT(work.peak_bytes, 2 * kBytes);
}

TEST_F(Passes, LayersTakeTurnsAtTwoBuffers) {
  const Work work = fused_work([&] {
    std::vector<Tensor> layers{x};
    for (int i = 0; i < 10; ++i) layers.push_back(tanh(matmul(layers.back(), y) + row));
    return layers.back();
  });
  EXPECT_EQ(work.peak_bytes, 2 * kBytes);
}

TEST_F(Passes, WritesToATemporaryAreInPlace) {
  const Work work = fused_work([&] {
    Tensor result = x * 2;
    for (int i = 1; i < 9; ++i) result.assign({{i, i + 1}}, result.select(0, i - 1) + row);
    return result;
  });
  EXPECT_LT(work.peak_bytes, 2 * kBytes);
}

TEST_F(Passes, LongAndWideChainsAreCut) {
  const auto long_chain = [&] {
    Tensor value = x;
    for (int i = 0; i < 300; ++i) value = tanh(value) + y;
    return value;
  };
  const Work work = fused_work(long_chain);
  EXPECT_EQ(work.calls, "map map map");
  EXPECT_EQ(work.peak_bytes, kBytes);

  const auto wide_chain = [&] {
    Tensor total = row;
    for (int i = 0; i < 12; ++i) total = total + x.select(0, i);
    return total;
  };
  EXPECT_EQ(fused_work(wide_chain).calls, "map map");
}

TEST_F(Passes, ALoopThatReadsItsStateDoesBoundedWork) {
  constexpr std::size_t kTurns = 100;
  const Work work = fused_work([&] {
    Tensor state = row;
    for (std::size_t i = 0; i < kTurns && !isnan(state).any().item<bool>(); ++i) state = sin(state);
    return state;
  });
  EXPECT_LE(work.steps, 3 * kTurns);
}

TEST_F(Passes, ABackwardPassIsOneMapAndNothingIsSavedForIt) {
  const Tensor leaf = x.with_grad();
  const auto loss = [](const Tensor& v) { return (v * (erf(v * 0.70710678) + 1) / 2).sum(); };
  const Tensor expected = backward(loss(leaf))[leaf];
  Tensor total;
  const Work forward = work_of([&] { total = compile(loss)(leaf); });
  EXPECT_EQ(forward.calls, "map_reduce");
  EXPECT_LT(forward.peak_bytes, kBytes / 10);

  const Tensor seed = ones_like(total);
  Tensor gradient;
  const Work back = work_of([&] { gradient = backward(total, {.gradient = seed})[leaf]; });
  EXPECT_EQ(back.calls, "map");
  EXPECT_TRUE(agree(gradient, expected));
}

TEST_F(Passes, ABackwardPassDoesNotRepeatAProduct) {
  const Tensor weight = y.with_grad();
  const auto layer = [&] { return gelu(matmul(x, weight) + row); };
  const Tensor expected = backward(layer(), {.gradient = x})[weight];
  const Tensor result = compile(layer)();
  Tensor gradient;
  EXPECT_EQ(work_of([&] { gradient = backward(result, {.gradient = x})[weight]; }).calls,
            "map matmul");
  EXPECT_TRUE(agree(gradient, expected));
}

}  // namespace
}  // namespace taper::test
