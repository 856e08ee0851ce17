#pragma once

#include <memory>

#include "taper/backend.hpp"

namespace taper::reference {

/// The oracle: plain loops that compute in double or int64 and round once. It claims no composite
/// op, so it also exercises every decomposition.
std::unique_ptr<backend::Backend> make_backend();

}  // namespace taper::reference
