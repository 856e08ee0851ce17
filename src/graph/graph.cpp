#include "graph/graph.hpp"

#include <utility>

#include "base/fail.hpp"
#include "base/overloaded.hpp"
#include "base/shape_math.hpp"

namespace taper::graph {
namespace {

TensorType infer_narrow(const Narrow& narrow, Types inputs) {
  if (inputs.size() != 1) fail("narrow: expected 1 operand, got ", inputs.size());
  TensorType result = inputs[0];
  std::int64_t& size = result.shape[checked_axis("narrow", narrow.axis, result.shape)];
  if (narrow.start < 0 || narrow.length < 0 || narrow.start > size - narrow.length) {
    fail("narrow: ", narrow.length, " entries from ", narrow.start, " do not fit ", result.shape);
  }
  size = narrow.length;
  return result;
}

std::vector<TensorType> infer_action(const Action& action, Types inputs) {
  return std::visit(
      Overloaded{
          [&](const op::Composite& composite) { return infer(composite, inputs); },
          [&](const Narrow& narrow) { return std::vector{infer_narrow(narrow, inputs)}; },
          [&](const Concat& concat) { return std::vector{infer_concat(concat.axis, inputs)}; },
          [&](const auto& other) { return std::vector{infer(other, inputs)}; }},
      action);
}

}  // namespace

ValueId Graph::add_value(Value value) {
  values_.push_back(std::move(value));
  return static_cast<ValueId>(values_.size()) - 1;
}

ValueId Graph::add_input(const TensorType& type) {
  checked_numel("graph input", type.shape);
  return inputs_.emplace_back(add_value({.type = type, .constant = nullptr}));
}

ValueId Graph::add_constant(Array array) {
  const auto count = static_cast<std::size_t>(checked_numel("graph constant", array.shape));
  if (array.bytes.size() != count * size_of(array.dtype)) {
    fail("graph constant: ", array.bytes.size(), " bytes do not fill ", array.shape, " of ",
         array.dtype);
  }
  const TensorType type{array.dtype, array.shape};
  return add_value({.type = type, .constant = std::make_shared<const Array>(std::move(array))});
}

std::vector<ValueId> Graph::add_node(std::string name, const Action& action,
                                     std::vector<ValueId> inputs) {
  std::vector<TensorType> types;
  types.reserve(inputs.size());
  for (const ValueId id : inputs) types.push_back(value(id).type);
  try {
    types = infer_action(action, types);
  } catch (const Error& error) {
    fail(name, ": ", error.what());
  }
  std::vector<ValueId> outputs;
  outputs.reserve(types.size());
  for (const TensorType& type : types) {
    outputs.push_back(add_value({.type = type, .constant = nullptr}));
  }
  nodes_.push_back({std::move(name), action, std::move(inputs), outputs});
  return outputs;
}

void Graph::add_output(ValueId id) {
  if (id < 0 || std::cmp_greater_equal(id, values_.size())) fail("graph output: no value ", id);
  outputs_.push_back(id);
}

}  // namespace taper::graph
