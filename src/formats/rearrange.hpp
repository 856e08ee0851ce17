#pragma once

#include "base/array.hpp"
#include "taper/shape.hpp"

// Files disagree on the order of axes. Callers have checked the ranks and sizes.
namespace taper::formats {

/// A contiguous copy of the elements that `layout` addresses in `array`.
Array rearranged(const Array& array, const Layout& layout);

/// Axis i of the result is axis `axes[i]` of `array`.
Array permuted(const Array& array, const Axes& axes);

/// With the order of the axes reversed.
Array transposed(const Array& array);

/// The leading entries of each axis.
Array cropped(const Array& array, const Shape& shape);

/// With the entries of the last axis reversed.
Array flipped(const Array& array);

/// Entry `index` of the first axis.
Array row(const Array& array, std::int64_t index);

/// f64 zeros.
Array zeros(const Shape& shape);

}  // namespace taper::formats
