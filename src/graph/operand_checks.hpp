#pragma once

#include <cstddef>
#include <string_view>

#include "base/fail.hpp"
#include "graph/shape_rules.hpp"

namespace taper::graph {

/// The checks from which shape rules are made. Operands are numbered, and `role` names one.
class OperandChecks {
 public:
  /// Requires between `fewest` and `most` operands, all of one floating point dtype.
  OperandChecks(std::string_view op, Types inputs, std::size_t fewest, std::size_t most)
      : op_(op), inputs_(inputs) {
    if (inputs.size() < fewest || inputs.size() > most) {
      fail(op, ": expected ", fewest, " to ", most, " operands, got ", inputs.size());
    }
    for (const TensorType& input : inputs) require_same_dtype(op, inputs[0].dtype, input.dtype);
    if (!is_floating_point(inputs[0].dtype)) {
      fail(op, ": expected a floating point tensor, got ", inputs[0].dtype);
    }
  }

  /// The operand's shape, which has the rank that `axes` spells out, such as "[N, C, H, W]".
  const Shape& with_rank(std::size_t operand, int rank, std::string_view role,
                         std::string_view axes) const {
    const Shape& shape = inputs_[operand].shape;
    if (shape.rank() != rank) fail(op_, ": expected ", role, " of shape ", axes, ", got ", shape);
    return shape;
  }

  /// Passes if the operand was left off.
  void require_shape(std::size_t operand, const Shape& expected, std::string_view role) const {
    if (operand < inputs_.size() && inputs_[operand].shape != expected) {
      fail(op_, ": expected ", role, " of shape ", expected, ", got ", inputs_[operand].shape);
    }
  }

  TensorType result(const Shape& shape) const { return {inputs_[0].dtype, shape}; }

 private:
  std::string_view op_;
  Types inputs_;
};

}  // namespace taper::graph
