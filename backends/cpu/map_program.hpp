#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

#include "kernels/tensor/map.hpp"
#include "taper/backend/expr.hpp"

namespace taper::cpu {

/// A Scalar as one element of a dtype.
struct ElementBytes {
  ElementBytes(const Scalar& value, DType dtype);

  alignas(8) std::array<std::byte, 8> bytes{};
};

/// An Expr as calls of the elementwise loops on registers, each of which holds one tile. The first
/// registers are the inputs, and the rest are used again as soon as their values are dead.
class MapProgram {
 public:
  struct Step {
    kernels::MapLoop loop;
    std::array<int, 3> operands;
    int result;
  };

  struct Constant {
    int target;
    std::size_t size;
    ElementBytes value;
  };

  MapProgram(backend::Expr expr, std::size_t input_count, std::pmr::memory_resource& memory);

  /// The last one, if there is any, makes the result.
  std::span<const Step> steps() const { return steps_; }
  /// No step writes to their registers.
  std::span<const Constant> constants() const { return constants_; }
  int result() const { return result_; }
  int register_count() const { return register_count_; }
  /// The size of the largest element that a register holds.
  std::size_t widest() const { return widest_; }

 private:
  int emit(kernels::MapLoop loop, const std::array<int, 3>& operands);
  int emit(const backend::Instruction& instruction, DType operand_dtype,
           std::array<int, 3> operands);

  std::pmr::vector<Step> steps_;
  std::pmr::vector<Constant> constants_;
  std::pmr::vector<int> free_registers_;
  int register_count_;
  int result_ = 0;
  std::size_t widest_ = 1;
};

/// The one loop that runs an instruction whose last operand has this dtype, or null if it takes
/// casts to f32 and back.
kernels::MapLoop loop_for(const backend::Instruction& instruction, DType operand_dtype);

}  // namespace taper::cpu
