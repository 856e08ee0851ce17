#pragma once

#include <string>
#include <string_view>

#include "codegen/program.hpp"

namespace taper::codegen {

/// What a source file starts with. It includes no header, so NVRTC needs no toolkit at run time.
std::string_view cuda_c_prelude();

/// A kernel called `entry`, to be compiled without contracting products and sums. Its arguments are
/// a pointer for each buffer, which must be in one piece, and then the parameters. Its grid has one
/// axis and no spare groups.
std::string print_cuda_c(const Program& program, std::string_view entry);

}  // namespace taper::codegen
