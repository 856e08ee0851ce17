#pragma once

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::reduce. The order in which elements are combined depends on the input's layout, and
/// not on the number of threads. But for argmax and argmin, the output may have any dtype.
void reduce(backend::Backend& backend, backend::ReduceOp op, const backend::View& input,
            const backend::View& output);

}  // namespace taper::cpu
