#include "backends/cpu/map_program.hpp"

#include <algorithm>
#include <cstring>

#include "base/element.hpp"
#include "base/fail.hpp"

namespace taper::cpu {

using backend::Instruction;
using backend::MapOp;

ElementBytes::ElementBytes(const Scalar& value, DType dtype) {
  visit_dtype(dtype, [&]<class T>() {
    const T element = convert<T>(value);
    std::memcpy(bytes.data(), &element, sizeof element);
  });
}

kernels::MapLoop loop_for(const Instruction& instruction, DType operand_dtype) {
  return instruction.op == MapOp::cast ? kernels::cast_loop(operand_dtype, instruction.dtype)
                                       : kernels::map_loop(instruction.op, operand_dtype);
}

MapProgram::MapProgram(backend::Expr expr, std::size_t input_count,
                       std::pmr::memory_resource& memory)
    : steps_(&memory),
      constants_(&memory),
      free_registers_(&memory),
      register_count_(static_cast<int>(input_count)) {
  struct Value {
    int place = 0;
    int uses = 0;
  };
  std::pmr::vector<Value> values(expr.size(), &memory);
  values.back().uses = 1;
  for (std::size_t i = expr.size(); i-- > 0;) {
    if (values[i].uses == 0) continue;
    for (int k = 0; k < arity(expr[i].op); ++k) ++values[expr[i].operands[k]].uses;
  }

  steps_.reserve(expr.size());
  for (std::size_t i = 0; i < expr.size(); ++i) {
    if (values[i].uses == 0) continue;
    const Instruction& instruction = expr[i];
    widest_ = std::max(widest_, size_of(instruction.dtype));
    if (instruction.op == MapOp::input) {
      values[i].place = instruction.operands[0];
    } else if (instruction.op == MapOp::constant) {
      values[i].place = register_count_++;
      constants_.push_back(
          {values[i].place, size_of(instruction.dtype), {instruction.value, instruction.dtype}});
    } else {
      const std::span sources(instruction.operands.data(), arity(instruction.op));
      std::array<int, 3> operands{};
      std::ranges::transform(sources, operands.begin(), [&](int at) { return values[at].place; });
      values[i].place = emit(instruction, expr[sources.back()].dtype, operands);
      for (const int at : sources) {
        if (--values[at].uses == 0 && arity(expr[at].op) > 0)
          free_registers_.push_back(values[at].place);
      }
    }
  }
  result_ = values.back().place;
}

int MapProgram::emit(kernels::MapLoop loop, const std::array<int, 3>& operands) {
  if (loop == nullptr) fail("cpu: an elementwise op was given a dtype that it does not take");
  const int result = free_registers_.empty() ? register_count_++ : free_registers_.back();
  if (!free_registers_.empty()) free_registers_.pop_back();
  steps_.push_back({loop, operands, result});
  return result;
}

int MapProgram::emit(const Instruction& instruction, DType operand_dtype,
                     std::array<int, 3> operands) {
  const kernels::MapLoop loop = loop_for(instruction, operand_dtype);
  if (loop != nullptr || !is_half(operand_dtype)) return emit(loop, operands);

  widest_ = std::max(widest_, sizeof(float));
  const std::span widened(operands.data(), arity(instruction.op));
  for (int& place : widened) place = emit(kernels::cast_loop(operand_dtype, DType::f32), {place});
  const int wide = emit(kernels::map_loop(instruction.op, DType::f32), operands);
  free_registers_.insert(free_registers_.end(), widened.begin(), widened.end());
  if (instruction.dtype == DType::boolean) return wide;
  const int narrow = emit(kernels::cast_loop(DType::f32, instruction.dtype), {wide});
  free_registers_.push_back(wide);
  return narrow;
}

}  // namespace taper::cpu
