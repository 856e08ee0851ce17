#pragma once

#include <span>
#include <vector>

#include "codegen/launch.hpp"
#include "taper/backend/expr.hpp"

namespace taper::codegen {

/// An Expr inside a kernel. Its constants are parameters, so new values need no new kernel.
class Formula {
 public:
  Formula(Launch& launch, backend::Expr expr);

  Value operator()(std::span<const Value> inputs) const;

 private:
  backend::Expr expr_;
  std::vector<Value> constants_;  ///< In their instructions' places.
};

}  // namespace taper::codegen
