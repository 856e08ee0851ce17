#pragma once

#include <cstdint>

namespace taper::kernels {

/// How a kernel writes its result. Streaming stores go around the cache, which spares reading each
/// line before it is overwritten; a kernel may ignore the request.
enum class Stores : std::uint8_t { cached, streaming };

/// A thread that has asked for streaming stores calls this before others read what it wrote.
void finish(Stores stores);

}  // namespace taper::kernels
