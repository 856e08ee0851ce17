#pragma once

#include <cstddef>
#include <cstring>
#include <vector>

#include "stream/arena_map.hpp"

namespace taper::stream {

/// The last step of an engine: moves the slot of each signal with a history past the new frames.
template <class T>
class Histories : public kernels::stream::Step {
 public:
  /// `slots` are at their buffers' starts.
  Histories(const std::vector<History>& histories, T* const* slots) {
    for (const History& history : histories) {
      T* start = slots[history.slot];
      cursors_.push_back({history, start, start + history.slack});
    }
  }

  static void advance(const kernels::stream::Step& step, T* const* all_slots, int frames) noexcept {
    const auto& self = static_cast<const Histories&>(step);
    T** const slots = const_cast<T**>(all_slots);  // They are the engine's own.
    bool is_any_at_end = false;
    for (const Cursor& cursor : self.cursors_) {
      T*& position = slots[cursor.history.slot];
      position += frames * cursor.history.frame_stride;
      is_any_at_end |= position > cursor.last;
    }
    if (is_any_at_end) self.rewind_those_at_end(slots);
  }

  /// Takes each slot, and its past, back to the start of its buffer.
  void rewind(T** slots) const noexcept {
    for (const Cursor& cursor : cursors_) rewind(cursor, slots);
  }

  /// The same, for a past that is about to be overwritten.
  void restart(T** slots) const noexcept {
    for (const Cursor& cursor : cursors_) slots[cursor.history.slot] = cursor.start;
  }

 private:
  struct Cursor {
    History history;
    T* start;
    T* last;  ///< The furthest position from which a chunk still fits.
  };

  static void rewind(const Cursor& cursor, T** slots) noexcept {
    const History& history = cursor.history;
    T*& position = slots[history.slot];
    for (std::ptrdiff_t row = 0; row < history.rows; ++row) {
      const std::ptrdiff_t oldest = row * history.row_stride - history.length;
      std::memmove(cursor.start + oldest, position + oldest,
                   static_cast<std::size_t>(history.length) * sizeof(T));
    }
    position = cursor.start;
  }

  [[gnu::noinline]] void rewind_those_at_end(T** slots) const noexcept {
    for (const Cursor& cursor : cursors_) {
      if (slots[cursor.history.slot] > cursor.last) rewind(cursor, slots);
    }
  }

  std::vector<Cursor> cursors_;
};

}  // namespace taper::stream
