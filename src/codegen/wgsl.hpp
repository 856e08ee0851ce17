#pragma once

#include <string>

#include "codegen/program.hpp"

namespace taper::codegen {

/// A compute shader whose entry point is `main`. Its 64-bit types are wgpu's extensions.
///
/// Binding 0 is a uniform buffer of 8-byte slots: the first holds the number of groups, with zeros
/// in its high half, and the parameters follow. The storage bindings are numbered from 1. The grid
/// may have two axes, and spare groups.
std::string print_wgsl(const Program& program);

}  // namespace taper::codegen
