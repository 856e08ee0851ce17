#pragma once

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::gather.
void gather(const backend::View& source, int axis, const backend::View& indices,
            const backend::View& output);

/// Backend::scatter. One thread takes a whole line, so values reach a place in their order.
void scatter(backend::Backend& backend, backend::ScatterOp op, const backend::View& values,
             int axis, const backend::View& indices, const backend::View& target);

}  // namespace taper::cpu
