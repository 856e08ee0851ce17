#include "graph/graph.hpp"

#include <gtest/gtest.h>

#include "taper/taper.hpp"
#include "tensor/run_graph.hpp"
#include "tests/support/errors.hpp"

namespace taper::graph {
namespace {

using test::throws_with;

TEST(Graph, RunsItsNodesInOrder) {
  Graph graph;
  const ValueId x = graph.add_input({DType::f32, {1, 2}});
  const ValueId weight = graph.add_constant(Array::of<float>({2, 2}, {1, 2, -3, 1}));
  const ValueId y = graph.add_node("dense", op::Composite(op::Linear{}), {x, weight})[0];
  const ValueId positive = graph.add_node("relu", MapOp::relu, {y})[0];
  graph.add_output(graph.add_node("join", Concat{1}, {positive, x})[0]);

  const Tensor input = from_data({2.0F, 1.0F}, {1, 2}, {.device = Device("reference")});
  const Tensor output = run_graph(graph, {&input, 1})[0];
  EXPECT_EQ(output.to_vector<float>(), (std::vector<float>{4, 0, 2, 1}));
}

TEST(Graph, AnIllFormedNodeIsRefusedByNameAndNotAdded) {
  Graph graph;
  const ValueId x = graph.add_input({DType::f32, {1, 3}});
  const ValueId weight = graph.add_constant(Array::of<float>({1, 2}, {1, 2}));
  EXPECT_TRUE(throws_with("layer 4: linear", [&] {
    return graph.add_node("layer 4", op::Composite(op::Linear{}), {x, weight});
  }));
  EXPECT_TRUE(
      throws_with("cut: narrow", [&] { return graph.add_node("cut", Narrow{1, 2, 2}, {x}); }));
  EXPECT_TRUE(graph.nodes().empty());
}

TEST(Graph, AConstantMustFillItsShape) {
  EXPECT_TRUE(
      throws_with("[3]", [] { return Graph().add_constant(Array::of<float>({3}, {1, 2})); }));
}

}  // namespace
}  // namespace taper::graph
