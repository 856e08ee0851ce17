#include "stream/pack.hpp"

#include <algorithm>
#include <cmath>
#include <compare>
#include <limits>
#include <utility>

#include "base/fail.hpp"
#include "stream/limits.hpp"

namespace taper::stream {
namespace {

using kernels::stream::Panel;
using kernels::stream::Run;

/// One value that a panel reads. In this order, an interleaved signal's values have rising
/// addresses and a planar one's are a row apart.
struct Column {
  int signal = 0;
  int frame = 0;  ///< Zero or less.
  int channel = 0;

  Column(int signal_id, std::int64_t source_channel, std::int64_t delay)
      : signal(signal_id),
        frame(static_cast<int>(-delay)),
        channel(static_cast<int>(source_channel)) {}
  friend auto operator<=>(const Column&, const Column&) = default;

  int offset(const ArenaMap& map) const {
    return channel * map.signal(signal).channel_stride + frame * map.signal(signal).frame_stride;
  }
};

template <class T>
T narrowed(double weight) {
  if (!(std::abs(weight) <= std::numeric_limits<T>::max())) {
    fail("a weight of ", weight, " is not finite in ", kDTypeOf<T>);
  }
  return static_cast<T>(weight);
}

std::vector<Column> columns_of(const std::vector<const Product*>& products) {
  std::vector<Column> columns;
  for (const Product* product : products) {
    product->for_each_column([&](std::int64_t channel, std::int64_t delay, const double*) {
      columns.emplace_back(product->source.signal, channel, delay);
    });
  }
  std::ranges::sort(columns);
  columns.erase(std::ranges::unique(columns).begin(), columns.end());
  return columns;
}

std::vector<Run> runs_of(const std::vector<Column>& columns, const ArenaMap& map) {
  std::vector<Run> runs;
  for (const Column& column : columns) {
    const int offset = column.offset(map);
    if (!runs.empty() && runs.back().slot == column.signal) {
      Run& run = runs.back();
      if (run.count == 1) run.step = offset - run.offset;
      if (offset == run.offset + run.count * run.step) {
        ++run.count;
        continue;
      }
    }
    runs.push_back({.slot = column.signal,
                    .offset = offset,
                    .frame_stride = map.signal(column.signal).frame_stride,
                    .count = 1});
  }
  return runs;
}

/// Fills in what the panel reads, and returns its weights.
template <class T>
AlignedVector<T> pack_panel(const operation::Affine& affine,
                            const std::vector<const Product*>& products, const ArenaMap& map,
                            Panel<T>& panel) {
  const auto width = static_cast<std::size_t>(panel.width);
  const std::vector<Column> columns = columns_of(products);
  AlignedVector<T> packed;
  packed.reserve((2 + affine.form.diagonals.size() + columns.size()) * width);
  const auto append = [&](const std::vector<double>& by_row) {
    const auto first = by_row.begin() + panel.first_row;
    packed.resize(packed.size() + width);
    std::transform(first, first + panel.rows, packed.end() - panel.width, narrowed<T>);
  };
  append(affine.form.bias);
  if (affine.activation == Activation::leaky_relu) append(affine.slopes);
  for (const auto& [source, delay, scales] : affine.form.diagonals) {
    const Column first(source.signal, source.first_channel + panel.first_row, delay);
    panel.diagonals.push_back({map.signal(source.signal), first.offset(map)});
    append(scales);
  }

  panel.runs = runs_of(columns, map);
  const std::size_t start = packed.size();
  packed.resize(start + columns.size() * width);
  for (const Product* product : products) {
    const int first = std::max(product->first_row, panel.first_row);
    const int end = std::min(product->first_row + product->rows(), panel.first_row + panel.rows);
    product->for_each_column([&](std::int64_t channel, std::int64_t delay, const double* weights) {
      const Column column(product->source.signal, channel, delay);
      const auto index = std::ranges::lower_bound(columns, column) - columns.begin();
      T* target = packed.data() + start + index * panel.width;
      for (int row = first; row < end; ++row) {
        const int own = row - product->first_row;
        const double scale = product->scales[static_cast<std::size_t>(own)];
        T& weight = target[row - panel.first_row];
        weight = narrowed<T>(weight + scale * weights[own * product->row_step]);
      }
    });
  }
  return packed;
}

}  // namespace

template <class T>
const T* PackedWeights<T>::keep(AlignedVector<T> values) {
  // Padding makes a plan larger than its multiply-adds.
  size_ += std::ssize(values);
  if (size_ > 2 * kMaxWeights) {
    fail("the model is too large to stream: the limit is ", 2 * kMaxWeights, " packed weights");
  }
  return panels_.insert(std::move(values)).first->data();
}

template <class T>
kernels::stream::Affine<T> PackedWeights<T>::pack(const operation::Affine& affine,
                                                  const ArenaMap& map, int lanes) {
  const int rows = affine.form.rows();
  const int full = 2 * lanes;
  std::vector<std::vector<const Product*>> by_panel(
      static_cast<std::size_t>((rows - 1) / full + 1));
  for (const Product& product : affine.form.products) {
    const int last = (product.first_row + product.rows() - 1) / full;
    for (int i = product.first_row / full; i <= last; ++i) {
      by_panel[static_cast<std::size_t>(i)].push_back(&product);
    }
  }
  kernels::stream::Affine<T> step;
  step.activation = affine.activation;
  int first_row = 0;
  for (const std::vector<const Product*>& products : by_panel) {
    Panel<T>& panel = step.panels.emplace_back();
    panel.first_row = first_row;
    panel.rows = std::min(full, rows - first_row);
    panel.width = panel.rows == 1 ? 1 : (panel.rows + lanes - 1) / lanes * lanes;
    panel.weights = keep(pack_panel(affine, products, map, panel));
    first_row += full;
  }
  return step;
}

template <class T>
kernels::stream::Recurrent<T> PackedWeights<T>::pack(const operation::Recurrent& layer, int lanes) {
  kernels::stream::Recurrent<T> step;
  step.cell = layer.cell;
  step.inputs = static_cast<int>(layer.input_weights.shape[1]);
  step.units = static_cast<int>(layer.hidden_weights.shape[1]);
  step.lanes = lanes;
  step.vectors = (step.units + lanes - 1) / lanes;
  const std::ptrdiff_t gates = gate_count(layer.cell);
  step.column_size = (gates * step.vectors + 1) / 2 * 2 * lanes;

  AlignedVector<T> packed(
      static_cast<std::size_t>((2 + step.inputs + step.units) * step.column_size));
  for (int unit = 0; unit < step.units; ++unit) {
    for (std::ptrdiff_t gate = 0; gate < gates; ++gate) {
      T* target = packed.data() + (unit / lanes * gates + gate) * lanes + unit % lanes;
      const bool is_tanh = gate == 2;
      const auto put = [&](std::ptrdiff_t column, double weight) {
        target[column * step.column_size] = narrowed<T>(is_tanh ? weight : weight / 2);
      };
      const std::ptrdiff_t row = gate * step.units + unit;
      const double input_bias = layer.input_bias.values.data()[row];
      const double hidden_bias = layer.hidden_bias.values.data()[row];
      if (layer.cell == Cell::gru && is_tanh) {
        put(0, input_bias);
        put(1, hidden_bias);
      } else {
        put(0, input_bias + hidden_bias);
      }
      std::ptrdiff_t column = 2;
      for (const Weights* matrix : {&layer.input_weights, &layer.hidden_weights}) {
        const std::int64_t count = matrix->shape[1];
        for (std::int64_t k = 0; k < count; ++k, ++column) {
          put(column, matrix->values.data()[row * count + k]);
        }
      }
    }
  }
  step.weights = keep(std::move(packed));
  return step;
}

template class PackedWeights<float>;
template class PackedWeights<double>;

}  // namespace taper::stream
