#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/signal_ops.hpp"
#include "taper/shape.hpp"

namespace taper::stream {

/// Channels of a signal, from `first_channel` on.
struct Source {
  int signal = 0;
  int first_channel = 0;
};

/// A constant of the graph.
struct Weights {
  Shape shape;
  std::span<const double> values;
};

/// Some rows of a form, times one matrix. The weights stay where the graph has them.
struct Product {
  /// One step along an axis moves this far in the weights, the channels and the past.
  struct Axis {
    std::int64_t count = 1;
    std::int64_t weight_step = 0;
    std::int64_t channel_step = 0;
    std::int64_t delay_step = 0;
  };

  Source source;
  std::int64_t delay = 0;  ///< Of the first column, which is the oldest.
  int first_row = 0;
  std::vector<double> scales;  ///< One for each row.
  const double* weights = nullptr;
  std::int64_t row_step = 0;
  std::array<Axis, 3> axes{};

  int rows() const { return static_cast<int>(scales.size()); }
  std::int64_t columns() const { return axes[0].count * axes[1].count * axes[2].count; }

  /// Calls visit(channel, delay, the first row's weight) for each column.
  template <class Visit>
  void for_each_column(Visit visit) const {
    for (std::int64_t i = 0; i < axes[0].count; ++i) {
      for (std::int64_t j = 0; j < axes[1].count; ++j) {
        for (std::int64_t k = 0; k < axes[2].count; ++k) {
          const auto moved = [&](std::int64_t Axis::* step) {
            return i * (axes[0].*step) + j * (axes[1].*step) + k * (axes[2].*step);
          };
          visit(source.first_channel + moved(&Axis::channel_step), delay + moved(&Axis::delay_step),
                weights + moved(&Axis::weight_step));
        }
      }
    }
  }
};

/// Row r of a form gets scales[r] times the source's channel r, `delay` frames ago.
struct ScaledSource {
  Source source;
  std::int64_t delay = 0;
  std::vector<double> scales;
};

/// A value that is not yet computed: a bias plus a linear function of signals. Scaling, adding and
/// narrowing forms costs nothing at run time, and that is all the fusing that the planner does.
struct AffineForm {
  std::vector<double> bias;  ///< One for each row, which is a channel of the value.
  std::vector<Product> products;
  std::vector<ScaledSource> diagonals;
  int addends = 1;  ///< How many forms were added to make this one.

  static AffineForm constant(std::vector<double> values);
  static AffineForm view(Source source, int rows);
  /// One channel on every row.
  static AffineForm broadcast(Source source, int rows);
  /// Also a linear layer, whose weights have no axis of taps. The stride is left to the caller.
  static AffineForm conv1d(Source source, const Weights& weights, const graph::CausalConv1d& conv);
  static AffineForm conv2d(Source source, int channels, const Weights& weights,
                           const graph::CausalConv2d& conv);

  int rows() const { return static_cast<int>(bias.size()); }
  std::int64_t weight_count() const;
  /// The channels that the form equals, if it only passes them on.
  std::optional<Source> as_view() const;

  /// By one factor for each row.
  void scale(std::span<const double> factors);
  void add(AffineForm other);
  AffineForm narrowed(int first_row, int count) const;
};

}  // namespace taper::stream
