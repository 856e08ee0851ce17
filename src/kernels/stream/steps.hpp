#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <variant>
#include <vector>

#include "taper/backend/expr.hpp"

// The steps of a streaming plan, and the table of kernels that runs them. A step never changes.
// It reaches a processor's memory through slots: one pointer for each signal and each state.
namespace taper::kernels::stream {

using backend::MapOp;

/// The most frames in one call of a kernel.
inline constexpr int kChunk = 64;
/// Every signal but the caller's may be read this many values past their end.
inline constexpr int kOverread = 16;

/// The caller's buffers. They are interleaved, and nothing beyond their frames may be touched.
/// Only Map, Softmax, Copy and a table's affine_on_input read the input, and they take a non-finite
/// value there as 0.
inline constexpr int kInputSlot = 0;
inline constexpr int kOutputSlot = 1;

/// Channel c of the call's frame t is at slots[slot] + c * channel_stride + t * frame_stride, and
/// history has a negative t. An interleaved signal has channel_stride 1. A planar one has
/// frame_stride 1, and its rows have room for kChunk frames whatever the call's length.
struct Signal {
  int slot = 0;
  int channel_stride = 1;
  int frame_stride = 1;

  template <class T>
  T* at(T* const* slots, std::ptrdiff_t channel, std::ptrdiff_t frame) const {
    return slots[slot] + channel * channel_stride + frame * frame_stride;
  }
};

struct Step {};

/// Runs a step, of the type for which it was chosen, on 1 to kChunk frames.
template <class T>
using Kernel = void (*)(const Step& step, T* const* slots, int frames) noexcept;

/// Runs one frame of a model that is a single step with no state, between the caller's buffers.
/// It gives true, as Processor::process must, so that `process` can end by jumping to it.
template <class T>
using FrameKernel = bool (*)(const Step& step, const T* input, T* output) noexcept;

enum class Activation : std::uint8_t { none, relu, leaky_relu, tanh, sigmoid };

constexpr bool is_curved(Activation activation) { return activation >= Activation::tanh; }

/// `count` values, `step` apart from slots[slot] + offset on, each with a column of weights.
struct Run {
  int slot = 0;
  int offset = 0;
  int frame_stride = 1;
  int count = 0;
  int step = 1;

  template <class T>
  const T* at(T* const* slots, std::ptrdiff_t frame) const {
    return slots[slot] + offset + frame * frame_stride;
  }
};

/// A term that gives each row one value of its own: row r reads channel r of `signal`, moved by
/// `offset` values.
struct Diagonal {
  Signal signal;
  int offset = 0;
};

/// Neighbouring output channels that read the same values.
template <class T>
struct Panel {
  int first_row = 0;
  int rows = 0;
  /// Weights in a column: 1 for a single row, and otherwise one or two times channel_lanes.
  int width = 0;
  /// Columns: the bias, leaky_relu's slopes, one for each diagonal, one for each value of each run.
  const T* weights = nullptr;
  std::vector<Diagonal> diagonals;
  std::vector<Run> runs;
};

/// output = activation(bias + weighted values of any signals at any delays). Dense layers, every
/// convolution, batch norm and residual sums are all this one step.
template <class T>
struct Affine : Step {
  Signal output;
  bool planar = false;  ///< Holds for the output and for all that is read.
  Activation activation = Activation::none;
  std::vector<Panel<T>> panels;
};

enum class Cell : std::uint8_t { lstm, gru };

/// Gates that a weight column feeds: i, f, g, o for an LSTM and r, z, n for a GRU.
constexpr int gate_count(Cell cell) { return cell == Cell::lstm ? 4 : 3; }

/// One recurrent layer on interleaved signals. Its units are split into vectors of `lanes`.
template <class T>
struct Recurrent : Step {
  Cell cell = Cell::lstm;
  int inputs = 0;
  int units = 0;
  int lanes = 0;  ///< The table's channel_lanes.
  int vectors = 0;
  Signal input;
  Signal output;
  /// h, then an LSTM's c, then room for a second h; each of `vectors` whole vectors.
  int state_slot = 0;
  /// Columns: the bias, the recurrent bias of a GRU's n, one for each input, one for each unit.
  /// A column has a vector for each gate of each vector of units. A sigmoid gate's weights are
  /// halved, so that the gate is (1 + tanh(sum)) / 2. A sum that is NaN counts as saturated, so
  /// that the state stays finite.
  const T* weights = nullptr;
  std::ptrdiff_t column_size = 0;  ///< Padded to an even number of vectors.
};

/// An elementwise op over `rows` contiguous stretches, a channel_stride apart. MapOp::input copies.
struct Map : Step {
  MapOp op = MapOp::input;
  int rows = 1;
  int values_per_frame = 1;
  std::array<Signal, 2> operands;  ///< A unary op has its one operand twice.
  Signal output;
};

/// Over the channels of each frame, on interleaved signals.
struct Softmax : Step {
  int channels = 0;
  Signal input;
  Signal output;
};

template <class T>
using StatelessStep = std::variant<const Affine<T>*, const Map*, const Softmax*>;

/// What a backend supplies. Each function picks the kernel for one step when a model is planned,
/// or gives null to leave that step to the plain kernel.
template <class T>
struct KernelTable {
  /// Values in a vector that spans channels, at most kOverread / 2. It shapes the packed weights.
  int channel_lanes = 1;
  Kernel<T> (*affine)(const Affine<T>&) = nullptr;
  Kernel<T> (*recurrent)(const Recurrent<T>&) = nullptr;
  Kernel<T> (*map)(const Map&) = nullptr;
  Kernel<T> (*softmax)(const Softmax&) = nullptr;
  /// For an interleaved step that alone reads the plan's clean copy of the input. Its kernel also
  /// stands for the step that makes the copy, which null leaves in the plan.
  Kernel<T> (*affine_on_input)(const Affine<T>&) = nullptr;
  /// For a plan's only step. Null leaves single frames to the step's usual kernel.
  FrameKernel<T> (*lone_step)(const StatelessStep<T>&) = nullptr;
};

/// Highway's, for the active target.
template <class T>
KernelTable<T> cpu_kernels();

/// Scalar loops over the C library's functions. They decline nothing.
template <class T>
KernelTable<T> plain_kernels();

}  // namespace taper::kernels::stream
