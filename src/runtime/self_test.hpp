#pragma once

#include "taper/backend.hpp"

namespace taper::runtime {

/// Whether transfers, a map, a matrix product and a reduction give the right answer. A GPU's driver
/// compiles kernels on the user's machine, where no test of ours has been.
bool passes_self_test(backend::Backend& backend);

}  // namespace taper::runtime
