#pragma once

#include <cstddef>
#include <span>

#include "taper/backend.hpp"

namespace taper::cpu {

/// Backend::map.
void map(backend::Expr expr, std::span<const backend::View> inputs, const backend::View& output);

/// Copies between views of one shape, with a cast if their dtypes differ.
void copy(const backend::View& source, const backend::View& target);

/// memcpy on several threads.
void copy_memory(const void* source, void* target, std::size_t bytes);

}  // namespace taper::cpu
