#pragma once

#include "taper/backend.hpp"

// Ops that go through each line along one axis in order.
namespace taper::cpu {

/// Backend::scan. Floating point runs in f64.
void scan(backend::ReduceOp op, const backend::View& input, int axis, const backend::View& output);

/// Writes the i32 position of each line's first element that is NaN or equal to its one in
/// `values`; there must be one. `values` has the layout of `positions`, with size 1 along the
/// lines.
void find_first(const backend::View& input, const backend::View& values,
                const backend::View& positions);

}  // namespace taper::cpu
