#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/fusion/graph.hpp"
#include "runtime/fusion/signature.hpp"

namespace taper::fusion {

/// A position in Terms.
using TermId = int;

/// Elementwise expressions of a graph's values, which share their equal parts.
class Terms {
 public:
  TermId read(const Access& access, DType dtype);
  /// `expr`, with these terms for its inputs.
  TermId apply(backend::Expr expr, std::span<const TermId> inputs);
  /// A contiguous copy of the term's elements, seen with this layout, if no copy is needed.
  std::optional<TermId> view(TermId term, const Layout& layout);

  bool is_constant(TermId term) const {
    return terms_[term].instruction.op == backend::MapOp::constant;
  }
  /// Of the term as an Expr.
  std::size_t length(TermId term) const { return terms_[term].parts.size(); }
  std::size_t input_count(TermId term) const;

  /// Returns the term as an Expr, and appends what that reads to `inputs`, which is empty.
  Map emit(TermId term, std::vector<Access>& inputs) const;

 private:
  struct Term {
    backend::Instruction instruction;  ///< Its operands are terms.
    Access access;                     ///< For an input.
    std::vector<TermId> parts;         ///< All that it is made from, in order, and then itself.
  };

  TermId intern(const backend::Instruction& instruction, const Access& access = {});
  backend::Instruction without_division(backend::Instruction instruction);

  std::vector<Term> terms_;
  std::unordered_map<Signature, TermId, Signature::Hash> ids_;
};

}  // namespace taper::fusion
