#pragma once

#include <span>

#include "backends/cpu/map_program.hpp"
#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::map for any Expr and strides. Each tile of the output is made in the cache: the inputs
/// that do not lie in runs there are copied in, and the Expr's loops run one after another.
void map_in_tiles(const MapProgram& program, std::span<const backend::View> inputs,
                  const backend::View& output);

}  // namespace taper::cpu
