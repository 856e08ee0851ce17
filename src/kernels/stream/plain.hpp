#pragma once

#include "kernels/stream/steps.hpp"

// The steps that only move values, which every backend shares, and scalar elementwise ops.
namespace taper::kernels::stream {

/// All channels of `input` into `output` from `first_channel` on, between any layouts.
struct Copy : Step {
  int channels = 0;
  int first_channel = 0;
  Signal input;
  Signal output;
};

/// Passes on frames 0, period, 2 * period... and repeats each until the next.
struct Hold : Step {
  int channels = 0;
  int period = 1;
  Signal input;
  Signal output;
  int state_slot = 0;  ///< The held frame, then the frames until the next is taken.
};

template <class T>
void copy(const Step& base, T* const* slots, int frames) noexcept;

template <class T>
void hold(const Step& base, T* const* slots, int frames) noexcept;

/// Whether a Map can have this op.
bool can_map(MapOp op);

/// One element of such an op. A unary one ignores `y`.
double apply(MapOp op, double x, double y) noexcept;

}  // namespace taper::kernels::stream
