#pragma once

#include <cstdint>

#include "taper/backend/expr.hpp"

namespace taper::kernels {

/// One MapOp on `count` adjacent elements of each operand. The result may be the very same array
/// as an operand.
using MapLoop = void (*)(const void* const* operands, void* result, std::int64_t count);

/// The loop for an op whose last operand has this dtype. It is null for input, constant and cast,
/// and for f16 and bf16 in all but `where`: those are cast to f32 and back.
MapLoop map_loop(backend::MapOp op, DType dtype);

MapLoop cast_loop(DType from, DType to);

/// map_loop's part that is written in vectors: every f32 op but pow.
MapLoop vector_map_loop(backend::MapOp op);

}  // namespace taper::kernels
