#pragma once

#include <optional>

#include "taper/shape.hpp"

namespace taper::fusion {

/// Where `view` is a layout on a contiguous copy of `source`: the layout that sees the same
/// elements without the copy. There is none if the view would have to step unevenly.
std::optional<Layout> compose(const Layout& source, const Layout& view);

/// Whether an axis has stride 0, so that elements are seen more than once.
bool is_broadcast(const Layout& layout);

}  // namespace taper::fusion
