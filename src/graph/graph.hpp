#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "base/array.hpp"
#include "graph/shape_rules.hpp"
#include "graph/signal_ops.hpp"
#include "taper/backend/composite.hpp"
#include "taper/backend/expr.hpp"

namespace taper::graph {

using backend::MapOp;

/// x -> `length` entries of `axis` from `start`.
struct Narrow {
  int axis = 0;
  std::int64_t start = 0;
  std::int64_t length = 0;
};

/// Any number of inputs -> all of them, joined along `axis`.
struct Concat {
  int axis = 0;
};

/// What a node does. A MapOp broadcasts its inputs.
using Action = std::variant<MapOp, Narrow, Concat, CausalConv1d, CausalConv2d, op::Composite>;

/// A position in Graph::values().
using ValueId = int;

struct Value {
  TensorType type;
  std::shared_ptr<const Array> constant;  ///< Null for an input or a node's result.
};

struct Node {
  std::string name;  ///< As the user knows it, such as "layer 2 (lstm)".
  Action action;
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// A computation, with its nodes in an order in which they can run. Adding a node checks its
/// operands, so every Graph is well formed.
///
/// In a streaming model every value but the constants is a signal, [frames, channels]. The graph
/// is typed for one frame, and its executors take any number.
class Graph {
 public:
  ValueId add_input(const TensorType& type);
  ValueId add_constant(Array array);
  /// Returns the node's results. An error starts with `name`.
  std::vector<ValueId> add_node(std::string name, const Action& action,
                                std::vector<ValueId> inputs);
  void add_output(ValueId id);

  const Value& value(ValueId id) const { return values_.at(static_cast<std::size_t>(id)); }
  const std::vector<Value>& values() const { return values_; }
  const std::vector<Node>& nodes() const { return nodes_; }
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }

 private:
  ValueId add_value(Value value);

  std::vector<Value> values_;
  std::vector<Node> nodes_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
};

}  // namespace taper::graph
