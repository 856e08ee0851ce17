#include "stream/affine_form.hpp"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

namespace taper::stream {
namespace {

std::vector<double> filled(std::int64_t count, double value) {
  std::vector<double> values(static_cast<std::size_t>(count), value);
  return values;
}

std::vector<double> part(const std::vector<double>& values, int first, int count) {
  return {values.begin() + first, values.begin() + first + count};
}

void multiply(std::vector<double>& values, std::span<const double> factors) {
  std::ranges::transform(values, factors, values.begin(), std::multiplies());
}

}  // namespace

AffineForm AffineForm::constant(std::vector<double> values) {
  return {.bias = std::move(values), .products = {}, .diagonals = {}};
}

AffineForm AffineForm::view(Source source, int rows) {
  AffineForm form = constant(filled(rows, 0));
  form.diagonals.push_back({.source = source, .scales = filled(rows, 1)});
  return form;
}

AffineForm AffineForm::broadcast(Source source, int rows) {
  static constexpr double kOne = 1;
  AffineForm form = constant(filled(rows, 0));
  form.products.push_back({.source = source, .scales = filled(rows, 1), .weights = &kOne});
  return form;
}

AffineForm AffineForm::conv1d(Source source, const Weights& weights,
                              const graph::CausalConv1d& conv) {
  const std::int64_t rows = weights.shape[0] / conv.groups;
  const std::int64_t channels = weights.shape[1];
  const std::int64_t taps = weights.shape.rank() == 3 ? weights.shape[2] : 1;
  AffineForm form = constant(filled(weights.shape[0], 0));
  if (conv.groups > 1 && rows == 1 && channels == 1) {
    // Depthwise: as a matrix it would be nearly all zeros.
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      std::vector<double> scales(conv.groups);
      for (std::int64_t row = 0; row < conv.groups; ++row) {
        scales[row] = weights.values.data()[row * taps + tap];
      }
      form.diagonals.push_back({source, (taps - 1 - tap) * conv.dilation, std::move(scales)});
    }
    return form;
  }
  for (std::int64_t group = 0; group < conv.groups; ++group) {
    form.products.push_back(
        {.source = {source.signal, source.first_channel + static_cast<int>(group * channels)},
         .delay = (taps - 1) * conv.dilation,
         .first_row = static_cast<int>(group * rows),
         .scales = filled(rows, 1),
         .weights = weights.values.data() + group * rows * channels * taps,
         .row_step = channels * taps,
         .axes = {{{.count = taps, .weight_step = 1, .delay_step = -conv.dilation},
                   {.count = channels, .weight_step = taps, .channel_step = 1},
                   {}}}});
  }
  return form;
}

AffineForm AffineForm::conv2d(Source source, int channels, const Weights& weights,
                              const graph::CausalConv2d& conv) {
  const std::int64_t rows = weights.shape[0];
  const std::int64_t filters = weights.shape[1];
  const std::int64_t taps = weights.shape[2];
  const std::int64_t span = weights.shape[3];
  AffineForm form = constant(filled(rows * conv.output_features, 0));
  for (std::int64_t feature = 0; feature < conv.output_features; ++feature) {
    const std::int64_t start = feature * conv.feature_stride - conv.feature_padding;
    const std::int64_t first = std::max<std::int64_t>(start, 0);
    const std::int64_t end = std::min(start + span, channels / filters);
    if (first >= end) continue;
    form.products.push_back(
        {.source = {source.signal, source.first_channel + static_cast<int>(first * filters)},
         .delay = (taps - 1) * conv.dilation,
         .first_row = static_cast<int>(feature * rows),
         .scales = filled(rows, 1),
         .weights = weights.values.data() + (first - start),
         .row_step = filters * taps * span,
         .axes = {{{.count = taps, .weight_step = span, .delay_step = -conv.dilation},
                   {.count = end - first, .weight_step = 1, .channel_step = filters},
                   {.count = filters, .weight_step = taps * span, .channel_step = 1}}}});
  }
  return form;
}

std::int64_t AffineForm::weight_count() const {
  std::int64_t count = rows() * (1 + std::ssize(diagonals));
  for (const Product& product : products) count += product.rows() * product.columns();
  return count;
}

std::optional<Source> AffineForm::as_view() const {
  const auto all_are = [](const std::vector<double>& values, double value) {
    return std::ranges::count(values, value) == std::ssize(values);
  };
  if (!products.empty() || diagonals.size() != 1) return std::nullopt;
  const ScaledSource& only = diagonals.front();
  if (only.delay != 0 || !all_are(only.scales, 1) || !all_are(bias, 0)) return std::nullopt;
  return only.source;
}

void AffineForm::scale(std::span<const double> factors) {
  multiply(bias, factors);
  for (ScaledSource& diagonal : diagonals) multiply(diagonal.scales, factors);
  for (Product& product : products) {
    multiply(product.scales, factors.subspan(static_cast<std::size_t>(product.first_row)));
  }
}

void AffineForm::add(AffineForm other) {
  std::ranges::transform(bias, other.bias, bias.begin(), std::plus());
  if (other.products.empty() && other.diagonals.empty()) return;
  std::ranges::move(other.products, std::back_inserter(products));
  std::ranges::move(other.diagonals, std::back_inserter(diagonals));
  addends += other.addends;
}

AffineForm AffineForm::narrowed(int first_row, int count) const {
  AffineForm form = constant(part(bias, first_row, count));
  form.addends = addends;
  for (const auto& [source, delay, scales] : diagonals) {
    form.diagonals.push_back(
        {{source.signal, source.first_channel + first_row}, delay, part(scales, first_row, count)});
  }
  for (const Product& product : products) {
    const int first = std::max(product.first_row, first_row);
    const int end = std::min(product.first_row + product.rows(), first_row + count);
    if (first >= end) continue;
    Product& kept = form.products.emplace_back(product);
    kept.first_row = first - first_row;
    kept.scales = part(product.scales, first - product.first_row, end - first);
    kept.weights += (first - product.first_row) * product.row_step;
  }
  return form;
}

}  // namespace taper::stream
