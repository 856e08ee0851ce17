#pragma once

#include <string_view>
#include <vector>

#include "taper/backend/expr.hpp"
#include "taper/tensor.hpp"

namespace taper::autodiff {

/// The operands that the gradient of `op` reads, as a bit for each, when the operands whose bits
/// are in `wanted` need gradients. The others may be overwritten.
unsigned operands_to_save(backend::MapOp op, unsigned wanted);

/// Records an elementwise op. `inputs` only give their histories; `saved` holds the operands above
/// in their places.
void record_map(Tensor& result, std::string_view name, backend::MapOp op,
                const std::vector<Tensor>& inputs, std::vector<Tensor> saved);

}  // namespace taper::autodiff
