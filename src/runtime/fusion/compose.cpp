#include "runtime/fusion/compose.hpp"

#include <array>
#include <cstdint>
#include <cstdlib>

namespace taper::fusion {
namespace {

/// Axes of the source that step evenly into each other. A position in the copy has one digit for
/// each such run, and the view must move within each digit without carrying into the next.
struct Digit {
  std::int64_t weight = 1;
  std::int64_t size = 1;
  std::int64_t stride = 0;
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
};

}  // namespace

std::optional<Layout> compose(const Layout& source, const Layout& view) {
  std::array<Digit, kMaxRank> digits;
  int last = 0;
  for (int axis = source.shape.rank() - 1; axis >= 0; --axis) {
    if (source.shape[axis] == 1) continue;
    const Digit& inner = digits[last];
    if (inner.size > 1 && source.strides[axis] != inner.stride * inner.size) {
      digits[++last].weight = inner.weight * inner.size;
    }
    if (digits[last].size == 1) digits[last].stride = source.strides[axis];
    digits[last].size *= source.shape[axis];
  }

  Layout result{view.shape, view.strides, source.offset};
  for (Digit& digit : std::span(digits).first(last + 1)) {
    digit.lowest = digit.highest = view.offset / digit.weight % digit.size;
    result.offset += digit.lowest * digit.stride;
  }
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    const std::int64_t stride = view.shape[axis] == 1 ? 0 : view.strides[axis];
    int moved = last;
    while (moved > 0 && digits[moved].weight > std::abs(stride)) --moved;
    Digit& digit = digits[moved];
    const std::int64_t step = stride / digit.weight;
    (step < 0 ? digit.lowest : digit.highest) += step * (view.shape[axis] - 1);
    if (stride % digit.weight != 0 || digit.lowest < 0 || digit.highest >= digit.size) return {};
    result.strides[axis] = step * digit.stride;
  }
  return result;
}

bool is_broadcast(const Layout& layout) {
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) return true;
  }
  return false;
}

}  // namespace taper::fusion
