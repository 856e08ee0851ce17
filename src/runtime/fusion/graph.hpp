#pragma once

#include <cstdint>
#include <variant>
#include <vector>

#include "taper/backend.hpp"

namespace taper::runtime {
class DeviceState;
}

// A traced function, as the calls that it would have made of a backend. Views are layouts here as
// they are there, so a value is a whole buffer, and each node says how it sees its operands.
namespace taper::fusion {

struct Map {
  std::vector<backend::Instruction> expr;
};
struct Reduce {
  backend::ReduceOp op;
};
struct Scan {
  backend::ReduceOp op;
  int axis;
};
struct Gather {
  int axis;
};
struct Scatter {
  backend::ScatterOp op;
  int axis;
};
struct Argsort {
  int axis;
  bool descending;
};
struct Matmul {};
/// One for which the backend has a kernel. The others are traced through their decompositions.
struct Composite {
  op::Composite op;
  backend::Kernel kernel;
};

using Action = std::variant<Map, Reduce, Scan, Gather, Scatter, Argsort, Matmul, Composite>;

/// A position in Graph::values.
using ValueId = int;
inline constexpr int kNone = -1;

/// Whether anything outside the graph refers to a value.
enum class Need : std::uint8_t {
  none,
  later,  ///< It may be asked for, so keep it, or else what it can cheaply be made from.
  now,
};

struct Value {
  runtime::DeviceState* device = nullptr;
  DType dtype = DType::f32;
  /// Elements in the buffer; 0 for an input, of which only the views are known.
  std::int64_t count = 0;
  Need need = Need::none;

  bool is_input() const { return count == 0; }
};

struct Access {
  ValueId value = kNone;
  Layout layout;
};

struct Node {
  Action action;
  std::vector<Access> inputs;
  /// Their values are consecutive.
  std::vector<Access> outputs;
  /// The last input is no operand, but what the output holds before the node writes to it.
  bool updates = false;
};

/// Each value is made once, by a node that comes before those that read it.
struct Graph {
  std::vector<Value> values;
  std::vector<Node> nodes;

  /// Whether it sees all of a value that the graph makes, in order.
  bool is_whole(const Access& access) const;
  /// Whether each element of the node's value is its Expr of the inputs' elements.
  bool is_elementwise(const Node& node) const;
  /// A node that gives `target` all the elements of `source`.
  Node copy(const Access& source, ValueId target) const;
  /// For a node that is dropped. A value of its that may be asked for is then made from its inputs.
  void pass_needs_to_inputs(const Node& node);
  Access whole(ValueId value) const { return {value, Layout::contiguous({values[value].count})}; }
};

}  // namespace taper::fusion
