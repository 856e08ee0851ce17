#pragma once

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::argsort.
void argsort(const backend::View& input, int axis, bool descending, const backend::View& output);

}  // namespace taper::cpu
