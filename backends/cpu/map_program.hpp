#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory_resource>
#include <vector>

#include "kernels/tensor/chain.hpp"
#include "kernels/tensor/map.hpp"
#include "taper/backend/expr.hpp"

namespace taper::cpu {

/// A Scalar as one element of a dtype.
struct ElementBytes {
  ElementBytes(const Scalar& value, DType dtype);

  alignas(8) std::array<std::byte, 8> bytes{};
};

/// An Expr as calls of the elementwise loops on registers, each of which is an array. The first
/// registers are the inputs, the result has one of its own, and the rest are used again as soon as
/// their values are dead.
class MapProgram {
 public:
  /// One loop, or else a run of f32 ops.
  struct Step {
    kernels::MapLoop loop = nullptr;
    std::array<int, 3> operands{};
    int result = 0;
    std::span<const kernels::Link> links{};
  };

  struct Constant {
    int target;
    std::size_t size;
    ElementBytes value;
  };

  /// A result that `is_beyond_caches` is stored past them, if the program is one run of links.
  MapProgram(backend::Expr expr, std::size_t input_count, std::pmr::memory_resource& memory,
             bool is_beyond_caches = false);

  bool stores_past_caches() const { return stores_past_caches_; }

  /// The last one, if there is any, makes the result.
  std::span<const Step> steps() const { return steps_; }
  /// Whether the steps are any more than one loop.
  bool is_long() const { return steps_.size() > 1 || !links_.empty(); }
  /// About how many simple loops would take as long.
  std::size_t cost() const { return std::max<std::size_t>(steps_.size() + links_.size() / 2, 1); }
  /// No step writes to their registers.
  std::span<const Constant> constants() const { return constants_; }
  int result() const { return result_; }
  int register_count() const { return register_count_; }
  /// The size of the largest element that a register holds.
  std::size_t widest() const { return widest_; }

 private:
  struct LinkOperand {
    int place = 0;
    bool is_constant = false;
    bool is_last_use = false;
  };

  int take_register();
  int link(backend::MapOp op, std::span<const LinkOperand> operands);
  int emit(kernels::MapLoop loop, const std::array<int, 3>& operands);
  int emit(const backend::Instruction& instruction, DType operand_dtype,
           std::array<int, 3> operands);

  std::pmr::vector<Step> steps_;
  std::pmr::vector<kernels::Link> links_;
  std::pmr::vector<Constant> constants_;
  std::pmr::vector<int> free_registers_;
  int input_count_;
  int prefetching_links_ = 0;
  int register_count_;
  int result_ = 0;
  std::size_t widest_ = 1;
  bool stores_past_caches_ = false;
};

/// The one loop that runs an instruction whose last operand has this dtype, or null if it takes
/// casts to f32 and back.
kernels::MapLoop loop_for(const backend::Instruction& instruction, DType operand_dtype);

}  // namespace taper::cpu
