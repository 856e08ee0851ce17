#pragma once

#include <functional>
#include <optional>

#include "codegen/kernels/kernels.hpp"
#include "codegen/launch.hpp"

namespace taper::codegen {

/// A row of the left factor or a column of the right one: its element at a depth.
using Line = std::function<Value(Value depth)>;

/// How a kernel reads the factors. Every index that it passes is in range.
struct Factors {
  std::function<Line(Value batch, Value row)> left;
  std::function<Line(Value batch, Value column)> right;
};

/// A batch of matrix products whose factors need not exist as matrices. Matmul, linear and the
/// convolutions differ only in this.
struct Product {
  std::string_view name;
  std::int64_t batches;
  std::int64_t rows;
  std::int64_t columns;
  std::int64_t depth;
  /// Whether a factor's neighbours in memory lie along the depth.
  bool left_is_deep;
  bool right_is_deep;
  /// Of the output's shape.
  std::optional<View> bias{};
};

/// `output` is contiguous, and holds [batches, rows, columns].
void multiply(Context& context, const Product& product, FunctionRef<Factors(Launch&)> bind_factors,
              const Epilogue& epilogue, const View& output);

/// inputs[2], if there is one, spread over the output with its entries along `axis`.
std::optional<View> bias_along(Views inputs, int axis, const View& output);

}  // namespace taper::codegen
