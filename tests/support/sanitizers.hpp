#pragma once

namespace taper::test {

/// Everything then takes several times as long, so a test may leave out what only repeats another.
#ifdef __SANITIZE_ADDRESS__
inline constexpr bool kIsSanitized = true;
#else
inline constexpr bool kIsSanitized = false;
#endif

}  // namespace taper::test
