#include "backends/cpu/map_program.hpp"

#include <algorithm>
#include <cstring>

#include "base/element.hpp"
#include "base/fail.hpp"

namespace taper::cpu {

using backend::Instruction;
using backend::MapOp;

// Each link calls the next, which takes stack where the compiler does not make that a jump.
constexpr std::size_t kLongestRun = 64;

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
                       std::pmr::memory_resource& memory, bool is_beyond_caches)
    : steps_(&memory),
      links_(&memory),
      constants_(&memory),
      free_registers_(&memory),
      input_count_(static_cast<int>(input_count)),
      register_count_(input_count_) {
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
  const bool may_link =
      is_beyond_caches ||
      std::ranges::count_if(expr, [](const Instruction& each) { return arity(each.op) > 0; }) > 1;
  // Steps point at their links, of which an instruction has three at most.
  if (may_link) links_.reserve(3 * expr.size());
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
      if (may_link && instruction.dtype == DType::f32 && kernels::can_link(instruction.op)) {
        std::array<LinkOperand, 2> linked;
        std::ranges::transform(sources, linked.begin(), [&](int at) {
          return LinkOperand{values[at].place, expr[at].op == MapOp::constant,
                             values[at].uses == 1};
        });
        values[i].place = link(instruction.op, std::span(linked).first(sources.size()));
      } else {
        values[i].place = emit(instruction, expr[sources.back()].dtype, operands);
      }
      for (const int at : sources) {
        if (--values[at].uses == 0 && arity(expr[at].op) > 0)
          free_registers_.push_back(values[at].place);
      }
    }
  }
  result_ = values.back().place;
  if (steps_.empty()) return;
  result_ = register_count_++;
  (steps_.back().loop != nullptr ? steps_.back().result : links_.back().place) = result_;
  stores_past_caches_ = is_beyond_caches && steps_.size() == 1 && !links_.empty();
  if (stores_past_caches_) links_.back() = kernels::make_distant_store(result_);
}

int MapProgram::take_register() {
  if (free_registers_.empty()) return register_count_++;
  const int place = free_registers_.back();
  free_registers_.pop_back();
  return place;
}

/// Each op ends in a store, which the next takes back if it is the only one to use the value.
int MapProgram::link(MapOp op, std::span<const LinkOperand> operands) {
  const bool continues =
      !steps_.empty() && steps_.back().loop == nullptr && steps_.back().links.size() < kLongestRun;
  if (!continues) steps_.push_back({.links = std::span(links_).last(0)});
  const auto is_running = [&](const LinkOperand& operand) {
    return continues && operand.place == links_.back().place;
  };
  const bool is_second = !is_running(operands.front()) && is_running(operands.back());
  const LinkOperand& own = is_second ? operands.back() : operands.front();
  const LinkOperand& other = is_second ? operands.front() : operands.back();
  if (!is_running(own)) {
    links_.push_back(kernels::make_link(MapOp::input, {own.place, own.is_constant}));
  } else if (own.is_last_use) {
    links_.pop_back();
  }
  links_.push_back(kernels::make_link(op, {other.place, other.is_constant, is_second}));
  // Long ops share the inputs out among them.
  if (kernels::link_prefetches(op) && input_count_ > 0) {
    links_.back().place = prefetching_links_++ % input_count_;
  }
  links_.push_back(kernels::make_store(take_register()));
  std::span<const kernels::Link>& run = steps_.back().links;
  run = {run.data(), &links_.back() + 1};
  return links_.back().place;
}

int MapProgram::emit(kernels::MapLoop loop, const std::array<int, 3>& operands) {
  if (loop == nullptr) fail("cpu: an elementwise op was given a dtype that it does not take");
  const int result = take_register();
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
