#pragma once

#include <cstdint>
#include <string_view>

#include "taper/backend.hpp"
#include "taper/tensor.hpp"

namespace taper {

/// The shapes of one reduction.
struct ReducedShape {
  /// Checks the arguments. No axes means all of them.
  ReducedShape(std::string_view op, const Tensor& input, const Axes& axes, bool keepdim);

  Shape kept;              ///< With size 1 on each reduced axis.
  Shape result;            ///< The same, or without those axes.
  std::int64_t count = 1;  ///< Elements behind each result.
};

/// The backend's reduction, in the result's shape. Records nothing.
Tensor reduce(std::string_view name, backend::ReduceOp op, const Tensor& input,
              const ReducedShape& shape);

}  // namespace taper
