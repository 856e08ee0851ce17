#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "stream/engine.hpp"
#include "tests/stream/networks.hpp"
#include "tests/support/errors.hpp"

namespace taper::test {
namespace {

using graph::Graph;
using graph::MapOp;
using graph::ValueId;
using stream::SignalLayout;

template <class T = float>
auto plan_of(const Graph& graph, std::optional<SignalLayout> layout = std::nullopt) {
  return std::make_shared<const stream::Plan<T>>(graph, kernels::stream::cpu_kernels<T>(), layout);
}

template <class T>
std::vector<T> run(const Graph& graph, const std::vector<T>& input, double recurrent_delay = 1) {
  stream::Engine<T> engine(plan_of<T>(graph), {recurrent_delay});
  return in_blocks<T>(input, static_cast<std::size_t>(engine.input_channels()),
                      static_cast<std::size_t>(engine.output_channels()), {100, 1},
                      [&](auto in, auto out, std::size_t frames) {
                        engine.process(in.data(), out.data(), frames);
                      });
}

/// A graph written node by node, for what no reader would write.
struct Sketch {
  explicit Sketch(std::int64_t channels) : x(graph.add_input({DType::f64, {1, channels}})) {}

  ValueId constant(const Shape& shape, const std::vector<double>& values) {
    return graph.add_constant(Array::of(shape, values));
  }
  ValueId ones(const Shape& shape) {
    return constant(shape, std::vector<double>(static_cast<std::size_t>(shape.numel()), 1));
  }
  ValueId node(const graph::Action& action, std::vector<ValueId> inputs) {
    return graph.add_node("step " + std::to_string(graph.nodes().size()), action,
                          std::move(inputs))[0];
  }
  const Graph& giving(ValueId output) {
    graph.add_output(output);
    return graph;
  }
  std::string refusal(ValueId output) {
    return error_of([&] { return plan_of(giving(output)); });
  }

  Graph graph;
  ValueId x;
};

TEST(Planner, FusesSumsNormsAndTheActivationIntoOneStep) {
  RandomLayers random;
  const ModelFile file = network(4, [&](const Signal& x) {
    const Signal sum = random.batch_norm(random.conv1d(x, 4, 3) + random.dense(x, 4)) - x;
    random.lstm(sum, 8);  // Dead.
    return map(MapOp::tanh, scaled(sum, 0.5));
  });
  // The other step cleans the input.
  EXPECT_EQ(plan_of(file.graph, SignalLayout::interleaved)->calls().size(), 2U);
}

TEST(Planner, ComputesAValueThatIsUsedTwiceOnce) {
  RandomLayers random;
  const ModelFile file = network(4, [&](const Signal& x) {
    const Signal shared = random.conv1d(x, 4, 2);
    return map(MapOp::tanh, shared) + shared;
  });
  EXPECT_EQ(plan_of(file.graph, SignalLayout::interleaved)->calls().size(), 4U);
}

TEST(Planner, FoldsConstants) {
  Sketch sketch(2);
  const ValueId root = sketch.node(MapOp::sqrt, {sketch.constant({2}, {4, 9})});
  const ValueId gain = sketch.node(MapOp::sub, {root, sketch.constant({}, {0.5})});
  const ValueId product = sketch.node(MapOp::mul, {gain, sketch.x});
  const Graph& graph = sketch.giving(sketch.node(graph::Concat{1}, {sketch.ones({1, 1}), product}));
  EXPECT_EQ(run<float>(graph, {1, 1, 2, -2}), (std::vector<float>{1, 1.5, 2.5, 1, 3, -5}));
}

TEST(Planner, PutsFramesInTheLanesOnlyWhereThatPays) {
  if (kernels::stream::cpu_kernels<float>().channel_lanes == 1) GTEST_SKIP() << "no vectors";
  RandomLayers random;
  const ModelFile narrow = network(1, [&](const Signal& x) { return random.wavenet(x, 3, 4); });
  const ModelFile wide = network(16, [&](const Signal& x) { return random.dense(x, 16); });
  EXPECT_EQ(plan_of(narrow.graph)->layout(), SignalLayout::planar);
  EXPECT_EQ(plan_of(wide.graph)->layout(), SignalLayout::interleaved);
}

TEST(Planner, ArenaDoesNotGrowWithDepth) {
  const auto arena_size = [](int depth) {
    Sketch sketch(32);
    ValueId y = sketch.x;
    ValueId sum = y;
    for (int i = 0; i < depth; ++i) {
      y = sketch.node(MapOp::tanh, {y});
      sum = sketch.node(MapOp::add, {sum, y});
    }
    return plan_of(sketch.giving(sum))->arena().size;
  };
  EXPECT_EQ(arena_size(2000), arena_size(50));
}

// As a full matrix, either would be over the limit on weights.
TEST(Planner, GroupedConvolutionsStaySparse) {
  constexpr std::int64_t kChannels = 8192;
  for (const std::int64_t group_size : {1, 2}) {
    Sketch sketch(kChannels);
    const Graph& graph =
        sketch.giving(sketch.node(graph::CausalConv1d{.groups = kChannels / group_size},
                                  {sketch.x, sketch.ones({kChannels, group_size, 2})}));
    const std::vector<float> output = run(graph, std::vector<float>(2 * kChannels, 1));
    EXPECT_EQ(output.front(), group_size);
    EXPECT_EQ(output.back(), 2 * group_size);
  }
}

TEST(Planner, RefusesByNameWhatCannotStream) {
  Sketch over_time(2);
  EXPECT_EQ(over_time.refusal(over_time.node(op::Softmax{.axis = 0}, {over_time.x})),
            "step 0: cannot stream: softmax works only on channels, axis 1");
  Sketch norm(2);
  EXPECT_EQ(norm.refusal(norm.node(op::LayerNorm{}, {norm.x, norm.ones({2}), norm.ones({2})})),
            "step 0: cannot stream layer_norm");
  Sketch comparison(2);
  EXPECT_EQ(comparison.refusal(comparison.node(MapOp::lt, {comparison.x, comparison.x})),
            "step 0: cannot stream lt");
  Sketch square(2);
  EXPECT_EQ(square.refusal(square.node(op::Linear{}, {square.x, square.x})),
            "step 0: cannot stream: weights and initial states must be constants");
}

TEST(Planner, RefusesWeightsThatOverflowOnceFolded) {
  Sketch sketch(1);
  const ValueId large = sketch.constant({}, {1e30});
  const ValueId once = sketch.node(MapOp::mul, {sketch.x, large});
  EXPECT_EQ(sketch.refusal(sketch.node(MapOp::mul, {once, large})),
            "step 1: a weight of 1e+60 is not finite in f32");
}

TEST(Planner, RefusesWhatIsTooLargeBeforeAllocatingIt) {
  Sketch far(1);
  EXPECT_EQ(
      far.refusal(far.node(graph::CausalConv1d{.dilation = 1 << 24}, {far.x, far.ones({1, 1, 3})})),
      "step 0: 3 taps at dilation 16777216 are over the limit of 4194304 frames");
  Sketch long_and_wide(1000);
  EXPECT_EQ(long_and_wide.refusal(
                long_and_wide.node(graph::CausalConv1d{.dilation = 1 << 22},
                                   {long_and_wide.x, long_and_wide.ones({1, 1000, 2})})),
            "input: the model's signals and history are too large to stream: the limit is 67108864 "
            "values");
  Sketch costly(1 << 16);
  EXPECT_EQ(
      costly.refusal(costly.node(graph::CausalConv2d{.output_features = 4096},
                                 {costly.x, costly.ones({16, 16, 8, 8})})),
      "step 0: the model is too large to stream: the limit is 33554432 multiply-adds a frame");
}

TEST(Activations, TanhIsWithinRoundingOfTheCLibrarysAndNeverBeyondOne) {
  Sketch sketch(1);
  std::vector<float> input{std::numeric_limits<float>::max(), -1e20F};
  for (int i = 0; i < 100'000; ++i)
    input.push_back(1e-7F * std::pow(1.0002F, static_cast<float>(i)));
  const std::vector<float> output = run(sketch.giving(sketch.node(MapOp::tanh, {sketch.x})), input);
  double worst = 0;
  for (std::size_t i = 0; i < input.size(); ++i) {
    ASSERT_LE(std::abs(output[i]), 1) << input[i];
    worst = std::max(worst, std::abs(output[i] / std::tanh(double{input[i]}) - 1));
  }
  EXPECT_LT(worst, 4e-7);
  EXPECT_EQ(output[0], 1);
  EXPECT_EQ(output[1], -1);
}

/// The rule of RTNeural's correction, on a GRU whose gates are all one half.
TEST(DelayCorrection, InterpolatesTheOutputAndTheFeedback) {
  const ModelFile file = network(1, [](const Signal& x) {
    return gru(x, {Array::of<double>({3, 1}, {0, 0, 1}), Array::of<double>({3, 1}, {0, 0, 0})});
  });
  const std::vector<double> input = RandomLayers().values(150);
  for (const double delay : {1.0, 1.25, 2.0, 3.5}) {
    const auto whole = static_cast<std::size_t>(delay);
    const double fraction = delay - std::floor(delay);
    std::vector<double> raw(whole, 0);
    std::vector<double> expected;
    for (std::size_t t = 0; t < input.size(); ++t) {
      raw.push_back((std::tanh(input[t]) + (t == 0 ? 0 : expected.back())) / 2);
      expected.push_back((1 - fraction) * raw[t + 1] + fraction * raw[t]);
    }
    EXPECT_LT(largest_difference(run(file.graph, input, delay), expected), 1e-14) << delay;
  }
}

TEST(DelayCorrection, AtAWholeMultipleRepeatsTheTrainingRatesOutput) {
  RandomLayers random;
  const ModelFile file =
      network(1, [&](const Signal& x) { return random.dense(random.lstm(x, 37), 1); });
  const std::vector<double> slow = random.values(60);
  std::vector<double> fast;
  for (const double sample : slow) fast.insert(fast.end(), 3, sample);
  const std::vector<double> expected = run(file.graph, slow);
  const std::vector<double> output = run(file.graph, fast, 3);
  for (std::size_t t = 0; t < slow.size(); ++t) EXPECT_NEAR(output[3 * t + 2], expected[t], 1e-14);
  EXPECT_EQ(error_of([&] { return run(file.graph, slow, 0.5); }),
            "delay correction: the rate must be 1 to 64 times the model's, but is 0.5 times");
}

}  // namespace
}  // namespace taper::test
