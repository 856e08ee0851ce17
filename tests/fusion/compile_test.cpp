// A compiled function means what the function means.

#include <thread>

#include "tests/fusion/comparison.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using Floats = std::vector<float>;

Tensor vector_of(const Floats& values) { return from_data(values, {std::ssize(values)}); }
Floats values(const Tensor& tensor) { return tensor.to_vector<float>(); }

TEST(Compile, SeesWhatChangedSinceTheLastCall) {
  Tensor weight = vector_of({1, 2});
  double rate = 1;
  const auto step = compile([&](const Tensor& x) { return x * weight + rate; });
  const Tensor x = vector_of({10, 20});
  EXPECT_EQ(values(step(x)), (Floats{11, 41}));
  weight += 1;
  EXPECT_EQ(values(step(x)), (Floats{21, 61}));
  weight = vector_of({5});
  EXPECT_EQ(values(step(x)), (Floats{51, 101}));
  rate = 2;
  EXPECT_EQ(values(step(x)), (Floats{52, 102}));
}

TEST(Compile, FollowsABranchOnAValue) {
  const auto fold = compile([](const Tensor& x) {
    const Tensor doubled = x * 2;
    return doubled.sum().item<float>() > 0 ? doubled + 1 : -doubled;
  });
  EXPECT_EQ(values(fold(vector_of({1, 2}))), (Floats{3, 5}));
  EXPECT_EQ(values(fold(vector_of({1, -2}))), (Floats{-2, 4}));
}

TEST(Compile, TellsViewsAndAliasesApart) {
  const auto difference = compile([](const Tensor& a, const Tensor& b) { return a * 2 - b; });
  const Tensor x = vector_of({1, 2, 4, 8});
  const Tensor front = x.narrow(0, 0, 2);
  const Tensor back = x.narrow(0, 2, 2);
  EXPECT_EQ(values(difference(front, front)), (Floats{1, 2}));
  EXPECT_EQ(values(difference(back, back)), (Floats{4, 8}));
  EXPECT_EQ(values(difference(front, back)), (Floats{-2, -4}));
  EXPECT_EQ(values(difference(back, front)), (Floats{7, 14}));
  EXPECT_EQ(values(difference(back, front.clone())), (Floats{7, 14}));
  EXPECT_EQ(values(difference(back.flip(0), front)), (Floats{15, 6}));
  EXPECT_EQ(values(difference(back.to(DType::i32), front.to(DType::i32))), (Floats{7, 14}));
}

TEST(Compile, DrawsNewRandomNumbersInEachCall) {
  const auto noise = [] { return rand({5}) + randn({5}); };
  manual_seed(3);
  const std::vector<Floats> expected{values(noise()), values(noise())};
  manual_seed(3);
  const auto fused = compile(noise);
  EXPECT_EQ((std::vector<Floats>{values(fused()), values(fused())}), expected);
}

TEST(Compile, MayWriteToWhatItCaptures) {
  Tensor state = vector_of({1, 2, 3});
  const Tensor before = state;
  const auto advance = compile([&](double step) {
    state += step;
    state.assign({{0, 1}}, state.narrow(0, 2, 1) * 2);
  });
  advance(1);
  advance(2);
  EXPECT_EQ(values(state), (Floats{12, 5, 6}));
  EXPECT_EQ(values(before), (Floats{1, 2, 3}));
}

TEST(Compile, ResultsAreValuesOfTheirOwn) {
  Tensor x = vector_of({1, 2});
  auto [first, twin, same] = compile([&] { return std::tuple(x + 1, x + 1, x); })();
  first += 10;
  x += 100;
  EXPECT_EQ(values(first), (Floats{12, 13}));
  EXPECT_EQ(values(twin), (Floats{2, 3}));
  EXPECT_EQ(values(same), (Floats{1, 2}));
}

TEST(Compile, WhatWasPutOffIgnoresLaterWrites) {
  Tensor weight = vector_of({2, 3});
  const Tensor x = vector_of({1, 2}).with_grad();
  Tensor inner;
  const Tensor result = compile([&] {
    inner = x * (weight + 1);
    return inner * inner;
  })();
  weight += 5;
  weight.assign({{0, 1}}, 0);
  EXPECT_EQ(values(backward(result.sum())[x]), (Floats{18, 64}));
  EXPECT_EQ(values(inner), (Floats{3, 8}));
}

TEST(Compile, AnErrorIsThrownByItsOpAndLosesNothing) {
  const Tensor x = vector_of({1, 2});
  Tensor kept;
  const auto broken = compile([&] {
    kept = x * 3;
    return kept + vector_of({1, 2, 3});
  });
  EXPECT_TRUE(throws_with("[2] and [3]", broken));
  EXPECT_EQ(values(kept), (Floats{3, 6}));
  EXPECT_EQ(work_of([] { const Tensor eager = zeros({1}, {.device = logged_device()}); }).calls,
            "map");

  const Tensor whole = x.to(DType::i32);
  EXPECT_TRUE(throws_with("division by zero", compile([&] { return whole / (whole - 1); })));
  EXPECT_TRUE(throws_with("index", compile([&] { return gather(x, 0, whole * 2); })));
}

TEST(Compile, NestsAndCrossesDevices) {
  const auto inner = compile([](const Tensor& v) { return v * v; });
  const Tensor x = drawn({9});
  EXPECT_EQ(fused_work([&] { return inner(x + 1) - 1; }).calls, "map");
  fused_work([&] { return (inner((x + 1).to(Device("reference"))) - 1).to(x.device()) * x; });
}

TEST(Compile, TakesEmptyTensorsAndScalars) {
  const Tensor none = drawn({0, 3});
  const Tensor one = drawn({});
  fused_work([&] { return (exp(none) + one).sum(0) + one; });
  fused_work([&] { return cat({none * 2, one.expand({1, 3}) * 2}); });
}

TEST(Compile, AVeryLongTraceDoesNotOverflowTheStack) {
  const auto count = [](Tensor value) {
    for (int i = 0; i < 30000; ++i) value = value + 1;
    return value;
  };
  EXPECT_EQ(values(compile(count)(vector_of({0}))), Floats{30000});
  compile([&] { const Tensor unused = count(vector_of({0})); })();
}

TEST(Compile, ThreadsShareAFunctionAndWhatItPutOff) {
  const auto square = compile([](const Tensor& v) { return (v + 1) * (v + 1); });
  for (int round = 0; round < 20; ++round) {
    const Tensor x = full({100}, round).with_grad();
    Tensor inner;
    const Tensor outer = compile([&] { return (inner = x * 2) * x; })();
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        EXPECT_EQ(values(square(inner)), Floats(100, (2.0F * round + 1) * (2.0F * round + 1)));
        const Gradients gradients = backward(outer.sum(), {.retain_graph = true});
        EXPECT_EQ(values(gradients[x]), Floats(100, 4.0F * round));
      });
    }
  }
}

TEST(Compile, GradientsMatchFiniteDifferencesToSecondOrder) {
  const auto network = compile([](const std::vector<Tensor>& in) {
    return softmax(tanh(matmul(in[0], in[1]) + 0.5) * in[0], 1) / exp(in[1]).sum();
  });
  const std::vector<Tensor> inputs{drawn({3, 3}, DType::f64), drawn({3, 3}, DType::f64)};
  EXPECT_NO_THROW(testing::gradcheck(network, inputs));
  const auto slope = [&](const std::vector<Tensor>& in) {
    return backward(sin(network(in) * 9).sum(), {.create_graph = true})[in[0]];
  };
  EXPECT_NO_THROW(testing::gradcheck(slope, inputs));
}

TEST(Compile, TakesAWholeTrainingStep) {
  const Tensor x = drawn({20, 6});
  const Tensor target = drawn({20, 4});
  const Tensor start = drawn({4, 6});
  const auto step = [&](const Tensor& weight) {
    const Tensor leaf = weight.with_grad();
    const Tensor error = sigmoid(linear(x, leaf)) - target;
    return weight - backward((error * error).mean())[leaf] * 0.5;
  };
  Tensor eager = start;
  Tensor fused = start;
  for (int i = 0; i < 5; ++i) {
    eager = step(eager);
    fused = compile(step)(fused);
  }
  EXPECT_TRUE(agree(fused, eager));
  EXPECT_FALSE(agree(fused, start, 1e-3));
}

}  // namespace
}  // namespace taper::test
