#pragma once

#include <span>

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::prepare for the composites that are made of matrix products. The kernel refers to
/// `backend`, the cpu backend, for the copies that some layouts and dtypes need.
backend::Kernel prepare_matrix_op(backend::Backend& backend, const op::Composite& composite,
                                  std::span<const backend::View> inputs);

/// Backend::matmul_map.
bool matmul_map(backend::Backend& backend, const backend::View& left, const backend::View& right,
                backend::Expr expr, std::span<const backend::View> inputs,
                const backend::View& output);

/// Backend::composite_map, for linear and convolutions.
bool matrix_op_map(backend::Backend& backend, const op::Composite& composite,
                   std::span<const backend::View> operands, backend::Expr expr,
                   std::span<const backend::View> inputs, const backend::View& output);

}  // namespace taper::cpu
