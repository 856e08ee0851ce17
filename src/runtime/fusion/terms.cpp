#include "runtime/fusion/terms.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "runtime/fusion/compose.hpp"

namespace taper::fusion {

using backend::Instruction;
using backend::MapOp;

namespace {

int position_in(const std::vector<TermId>& parts, TermId part) {
  return static_cast<int>(std::ranges::lower_bound(parts, part) - parts.begin());
}

}  // namespace

TermId Terms::intern(const Instruction& instruction, const Access& access) {
  Signature signature;
  signature.add(instruction);
  if (instruction.op == MapOp::input) signature.add(access);
  const auto [entry, is_new] =
      ids_.try_emplace(std::move(signature), static_cast<TermId>(terms_.size()));
  if (!is_new) return entry->second;

  std::vector<TermId> parts;
  for (int i = 0; i < arity(instruction.op); ++i) {
    const std::vector<TermId> so_far = std::exchange(parts, {});
    std::ranges::set_union(so_far, terms_[instruction.operands[i]].parts,
                           std::back_inserter(parts));
  }
  parts.push_back(entry->second);
  terms_.push_back({instruction, access, std::move(parts)});
  return entry->second;
}

TermId Terms::read(const Access& access, DType dtype) {
  return intern({MapOp::input, dtype}, access);
}

/// A product takes a tenth of a quotient's time, and by a power of two it has the same bits.
Instruction Terms::without_division(Instruction instruction) {
  const bool is_wide = instruction.dtype == DType::f32 || instruction.dtype == DType::f64;
  if (instruction.op != MapOp::div || !is_wide || !is_constant(instruction.operands[1])) {
    return instruction;
  }
  const double divisor = terms_[instruction.operands[1]].instruction.value.real();
  int exponent = 0;
  if (std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 126) {
    instruction.op = MapOp::mul;
    instruction.operands[1] = intern({MapOp::constant, instruction.dtype, {}, 1 / divisor});
  }
  return instruction;
}

TermId Terms::apply(backend::Expr expr, std::span<const TermId> inputs) {
  std::vector<TermId> made;
  for (Instruction step : expr) {
    for (int i = 0; i < arity(step.op); ++i) step.operands[i] = made[step.operands[i]];
    made.push_back(step.op == MapOp::input ? inputs[step.operands[0]]
                                           : intern(without_division(step)));
  }
  return made.back();
}

std::optional<TermId> Terms::view(TermId term, const Layout& layout) {
  std::vector<Access> accesses;
  const Map map = emit(term, accesses);
  std::vector<TermId> inputs;
  for (const Instruction& step : map.expr) {
    if (step.op != MapOp::input) continue;
    const Access& access = accesses[step.operands[0]];
    const std::optional<Layout> seen = compose(access.layout, layout);
    if (!seen) return {};
    inputs.push_back(read({access.value, *seen}, step.dtype));
  }
  return apply(map.expr, inputs);
}

std::size_t Terms::input_count(TermId term) const {
  return std::ranges::count(terms_[term].parts, MapOp::input,
                            [&](TermId part) { return terms_[part].instruction.op; });
}

Map Terms::emit(TermId term, std::vector<Access>& inputs) const {
  const std::vector<TermId>& parts = terms_[term].parts;
  Map map;
  for (const TermId part : parts) {
    Instruction& step = map.expr.emplace_back(terms_[part].instruction);
    for (int i = 0; i < arity(step.op); ++i) {
      step.operands[i] = position_in(parts, step.operands[i]);
    }
    if (step.op != MapOp::input) continue;
    step.operands[0] = static_cast<int>(inputs.size());
    inputs.push_back(terms_[part].access);
  }
  return map;
}

}  // namespace taper::fusion
