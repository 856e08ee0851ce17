#pragma once

#include <span>

#include "codegen/context.hpp"
#include "taper/backend.hpp"

// The kernel families. Each keeps the contract of the Backend call or the composite of its name.
namespace taper::codegen {

using backend::Expr;
using backend::ReduceOp;
using backend::ScatterOp;
using Views = std::span<const View>;

/// Elementwise work on a product as it is stored. inputs[0] stands for the product.
struct Epilogue {
  Expr expr{};  ///< Empty for none.
  Views inputs{};
};

void map(Context& context, Expr expr, Views inputs, const View& output);
/// Of what map would give.
void reduce(Context& context, ReduceOp op, Expr expr, Views inputs, const View& output);
void reduce(Context& context, ReduceOp op, const View& input, const View& output);
void scan(Context& context, ReduceOp op, const View& input, int axis, const View& output);
void gather(Context& context, const View& source, int axis, const View& indices,
            const View& output);
void scatter(Context& context, ScatterOp op, const View& values, int axis, const View& indices,
             const View& target);
void argsort(Context& context, const View& input, int axis, bool descending, const View& output);

void matmul(Context& context, const View& left, const View& right, const Epilogue& epilogue,
            const View& output);
void run(Context& context, const op::Linear& linear, Views inputs, const Epilogue& epilogue,
         const View& output);
void run(Context& context, const op::Conv2d& conv, Views inputs, const Epilogue& epilogue,
         const View& output);
void run(Context& context, const op::ConvTranspose2d& conv, Views inputs, const Epilogue& epilogue,
         const View& output);
void run(Context& context, const op::Conv2dWeightGradient& conv, Views inputs,
         const Epilogue& epilogue, const View& output);

/// Softmax and the norms give a line to one group at most, and leave a longer one than this to
/// their decompositions.
inline constexpr std::int64_t kLongestLine = 1 << 18;
inline constexpr std::int64_t kMostStepsOnALine = kLongestLine / kGroupSize;

void run(Context& context, const op::MaxPool2d& pool, Views inputs, Views outputs);
void run(Context& context, const op::Softmax& softmax, Views inputs, Views outputs);
void run(Context& context, const op::LayerNorm& norm, Views inputs, Views outputs);
/// f32 and f64 only.
void run(Context& context, const op::LayerNormGradient& norm, Views inputs, Views outputs);

}  // namespace taper::codegen
