#pragma once

#include <cstdint>

namespace taper::test {

/// How often this program has allocated or freed memory.
std::int64_t heap_calls();

}  // namespace taper::test
