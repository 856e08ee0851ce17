#pragma once

#include <cstdint>
#include <vector>

#include "stream/program.hpp"

namespace taper::stream {

/// How a plan keeps its signals: [frame][channel], or [channel][frame].
enum class SignalLayout : std::uint8_t { interleaved, planar };

/// The buffer of a signal whose past is read. Its slot moves along as frames arrive, so the past
/// always lies right behind it; near the end, the past is copied back to the start.
struct History {
  int slot = 0;
  int rows = 1;  ///< Stretches of memory: 1 if interleaved.
  int row_stride = 0;
  int frame_stride = 1;
  int length = 0;  ///< Values of the past in each row.
  int slack = 0;   ///< How many values the slot may move before it must go back.
};

/// Values that a slot holds before the first frame: a state, or a constant signal.
struct InitialValues {
  int slot = 0;
  std::vector<double> values;
};

/// Where everything lies in a processor's arena, counted in values. Slots are the program's
/// signals, and then the states.
struct ArenaMap {
  std::vector<kernels::stream::Signal> signals;
  std::vector<std::int64_t> offsets;  ///< One for each slot.
  std::vector<History> histories;
  std::vector<InitialValues> initial;
  std::int64_t size = 0;

  /// Signals without history share memory once their last reader has run.
  static ArenaMap of(const Program& program, SignalLayout layout);

  const kernels::stream::Signal& signal(int id) const {
    return signals[static_cast<std::size_t>(id)];
  }
  /// Returns the state's slot.
  int add_state(std::vector<double> values);
};

/// The layout that needs fewer vector operations, with `lanes` channels in a vector.
SignalLayout choose_layout(const Program& program, int lanes);

/// Whether every operation has a kernel for planar signals.
bool can_be_planar(const Program& program);

/// On interleaved signals, lets operations use the caller's buffers in place of the two copies.
void elide_edge_copies(Program& program);

/// Whether the first operation copies the input for the second alone, which reads nothing else.
bool only_second_reads_input(const Program& program);

}  // namespace taper::stream
