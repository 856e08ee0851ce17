#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "graph/signal_ops.hpp"
#include "taper/backend/composite.hpp"
#include "taper/backend/expr.hpp"
#include "taper/dtype.hpp"
#include "taper/shape.hpp"

// Each rule checks an op's operands and gives its results' types. Eager ops and graphs share them.
namespace taper::graph {

struct TensorType {
  DType dtype = DType::f32;
  Shape shape;
};

using Types = std::span<const TensorType>;

std::string_view name(backend::MapOp op);
std::string_view name(const op::Composite& composite);

/// The result's dtype for a MapOp, other than a cast, whose value operands are `operand`.
DType map_dtype(std::string_view name, backend::MapOp op, DType operand);
void require_same_dtype(std::string_view op, DType left, DType right);

TensorType infer(backend::MapOp op, Types inputs);
TensorType infer_concat(int axis, Types inputs);
TensorType infer(const CausalConv1d& conv, Types inputs);
TensorType infer(const CausalConv2d& conv, Types inputs);
std::vector<TensorType> infer(const op::Composite& composite, Types inputs);

/// Throws unless sizes and steps are positive, padding is not negative, and none is absurd.
void check_window(std::string_view op, const op::Window& window);

/// How many places a window takes on an [N, C, H, W] input, down and across.
op::Pair window_positions(std::string_view op, const op::Window& window, const Shape& input,
                          bool ceil_mode = false);
/// The same for pooling, where every window must cover some of the input.
op::Pair pool_positions(std::string_view op, const op::Window& window, const Shape& input,
                        bool ceil_mode);

}  // namespace taper::graph
