#pragma once

#include <span>

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::prepare for the composites that are made of matrix products. The kernel refers to
/// `backend`, the cpu backend, for the copies that some layouts and dtypes need.
backend::Kernel prepare_matrix_op(backend::Backend& backend, const op::Composite& composite,
                                  std::span<const backend::View> inputs);

}  // namespace taper::cpu
