#pragma once

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::reduce. The order in which elements are combined depends on the input's layout, and
/// not on the number of threads. But for argmax and argmin, the output may have any dtype.
void reduce(backend::Backend& backend, backend::ReduceOp op, const backend::View& input,
            const backend::View& output);

/// Backend::map_reduce. Each block of the map's elements is made in the cache and folded from
/// there.
bool map_reduce(backend::Backend& backend, backend::Expr expr,
                std::span<const backend::View> inputs, backend::ReduceOp op,
                const backend::View& output);

}  // namespace taper::cpu
