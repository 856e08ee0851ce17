#pragma once

#include <span>

#include "taper/backend.hpp"

namespace taper::reference {

/// Backend::map, one element at a time.
void evaluate(backend::Expr expr, std::span<const backend::View> inputs,
              const backend::View& output);

}  // namespace taper::reference
