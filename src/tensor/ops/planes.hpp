#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "base/fail.hpp"
#include "taper/backend/composite.hpp"
#include "taper/ops/joining.hpp"
#include "taper/ops/size2d.hpp"
#include "taper/tensor.hpp"
#include "tensor/checks.hpp"

// Convolution and pooling work on [N, C, H, W]. A line is a plane of height 1.
namespace taper {

/// Carries an input with one or two spatial axes, batched or not, to [N, C, H, W], and results
/// back.
class Planes {
 public:
  Planes(std::string_view op, const Tensor& input, int spatial_axes) {
    require_floating(op, input);
    if (input.rank() != spatial_axes + 1 && input.rank() != spatial_axes + 2) {
      fail(op, ": expected an input of shape ",
           spatial_axes == 1 ? "[N, C, L] or [C, L]" : "[N, C, H, W] or [C, H, W]", ", got ",
           input.shape());
    }
    if (input.rank() == spatial_axes + 1) added_.push_back(0);
    if (spatial_axes == 1) added_.push_back(2);
    input_ = added_.rank() == 0 ? input : input.unsqueeze(added_);
  }

  const Tensor& input() const { return input_; }
  Tensor restore(const Tensor& result) const {
    return added_.rank() == 0 ? result : result.squeeze(added_);
  }

 private:
  Axes added_;
  Tensor input_;
};

/// A setting as a pair; a line's height takes `neutral`.
inline op::Pair as_pair(std::int64_t width, std::int64_t neutral) { return {neutral, width}; }
inline op::Pair as_pair(Size2d size, std::int64_t /*neutral*/) { return {size.height, size.width}; }

template <class Size>
inline constexpr int kSpatialAxes = std::is_same_v<Size, Size2d> ? 2 : 1;

/// The slices of a padded [N, C, H, W] tensor that one tap of the window visits.
inline std::array<Slice, 4> tap_slices(const op::Window& window, const op::Pair& tap,
                                       const op::Pair& positions) {
  std::array<Slice, 4> slices;
  for (const std::size_t i : {0U, 1U}) {
    const std::int64_t first = tap[i] * window.dilation[i];
    slices[2 + i] = {first, first + ((positions[i] - 1) * window.stride[i]) + 1, window.stride[i]};
  }
  return slices;
}

template <class Body>
void for_each_tap(const op::Window& window, const Body& body) {
  for (std::int64_t row = 0; row < window.kernel[0]; ++row) {
    for (std::int64_t column = 0; column < window.kernel[1]; ++column) body(op::Pair{row, column});
  }
}

/// The input with `value` around it, as far as that many windows reach.
inline Tensor pad_for(const op::Window& window, const op::Pair& positions, const Tensor& input,
                      const Scalar& value) {
  std::vector<std::int64_t> amounts;
  for (const int i : {1, 0}) {
    const std::int64_t reach =
        ((positions[i] - 1) * window.stride[i]) + ((window.kernel[i] - 1) * window.dilation[i]) + 1;
    amounts.push_back(window.padding[i]);
    amounts.push_back(reach - window.padding[i] - input.size(2 + i));
  }
  return pad(input, amounts, {.value = value});
}

inline op::Pair plane_size(const Tensor& tensor) { return {tensor.size(2), tensor.size(3)}; }

}  // namespace taper
