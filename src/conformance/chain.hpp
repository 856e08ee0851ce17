#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "conformance/sample.hpp"

namespace taper::conformance {

/// Runs the op of a record on earlier values, which are numbered from 0, the chain's input. It
/// keeps the first result as the next value, and returns that one's shape.
using ApplyStep = std::function<Shape(std::string_view op, const Settings& settings,
                                      const std::vector<std::size_t>& operands)>;

/// Draws one of a seed's chains of views and ops for an input of this shape. Values stay near 1.
void draw_chain(std::uint64_t seed, int number, const Shape& input, const ApplyStep& apply);

}  // namespace taper::conformance
