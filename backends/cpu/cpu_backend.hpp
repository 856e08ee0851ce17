#pragma once

#include <memory>

#include "taper/backend.hpp"

namespace taper::cpu {

/// The tuned default. Throws if TAPER_CPU_TARGET names an instruction set that the machine lacks.
std::unique_ptr<backend::Backend> make_backend();

}  // namespace taper::cpu
