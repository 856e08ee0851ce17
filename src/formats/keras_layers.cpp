#include "formats/keras_layers.hpp"

#include <algorithm>
#include <utility>

#include "base/shape_math.hpp"
#include "formats/layers.hpp"
#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/rearrange.hpp"

namespace taper::formats {
namespace {

/// A layer's entry in the file. Keras stores a matrix as [input][output].
class KerasLayer {
 public:
  KerasLayer(const Signal& input, const Json& layer)
      : x_(input), layer_(layer), width_(keras_width(layer["shape"])) {
    if (const std::optional<Json> weights = layer.find("weights")) weights_ = weights->items();
  }

  std::int64_t width() const { return width_; }

  Signal read(std::string_view type) const {
    if (type == "dense" || type == "time-distributed-dense") return activated(read_dense());
    if (type == "conv1d") return activated(read_conv1d());
    if (type == "conv2d") return activated(read_conv2d());
    if (type == "gru") return read_gru();
    if (type == "lstm") return read_lstm();
    if (type == "prelu") return read_prelu();
    if (type == "batchnorm") return read_batch_norm(width_);
    if (type == "batchnorm2d") return read_batch_norm(size("num_filters_in", kMaxChannels));
    if (type != "activation") fail("the layer type ", excerpt(type), " is not supported");
    require_arrays(0, 0);
    return activated(x_);
  }

 private:
  /// Sizes are written bare or in a list.
  std::int64_t size(std::string_view key, std::int64_t most) const {
    const Json value = layer_[key];
    if (!value.is_array()) return value.integer(1, most);
    const std::vector<Json> items = value.items();
    if (items.empty()) value.refuse("is empty");
    return items.back().integer(1, most);
  }

  void require_arrays(std::size_t usual, std::size_t other) const {
    if (weights_.size() == usual || weights_.size() == other) return;
    fail("expected ", usual, usual == other ? "" : text(" or ", other), " in the list of weights",
         ", got ", weights_.size(), " arrays");
  }

  Array weight(std::size_t index, std::string_view role, const Shape& shape) const {
    Array array = weights_[index].numbers();
    if (array.shape != shape) {
      fail("its ", role, ", weights[", index, "], must have shape ", shape, ", but has ",
           array.shape);
    }
    return array;
  }

  WeightAndBias kernel_and_bias(const Shape& shape, const Axes& torch_order) const {
    require_arrays(1, 2);
    WeightAndBias weights{permuted(weight(0, "kernel", shape), torch_order)};
    if (weights_.size() == 2) weights.bias = weight(1, "bias", {shape[shape.rank() - 1]});
    return weights;
  }

  Signal activated(const Signal& y) const {
    const std::string_view name = layer_.string_or("activation", "");
    if (name.empty() || name == "linear") return y;
    if (name == "tanh") return map(MapOp::tanh, y);
    if (name == "relu") return map(MapOp::relu, y);
    if (name == "sigmoid") return map(MapOp::sigmoid, y);
    if (name == "elu") return map(MapOp::elu, y, 1);
    if (name == "softmax") return softmax(y);
    fail("the activation ", excerpt(name), " is not supported");
  }

  Signal read_dense() const { return dense(x_, kernel_and_bias({x_.channels, width_}, {1, 0})); }

  Signal read_conv1d() const {
    const graph::CausalConv1d options{.dilation = size("dilation", kMaxReceptiveField),
                                      .groups = layer_.count_or_one("groups", kMaxChannels)};
    if (x_.channels % options.groups != 0) {
      fail(x_.channels, " channels do not divide into ", options.groups, " groups");
    }
    const Shape shape{size("kernel_size", kMaxReceptiveField), x_.channels / options.groups,
                      width_};
    return conv1d(x_, kernel_and_bias(shape, {2, 1, 0}), options);
  }

  Signal read_conv2d() const {
    const Shape shape{size("kernel_size_time", kMaxReceptiveField),
                      size("kernel_size_feature", kMaxChannels),
                      size("num_filters_in", kMaxChannels), size("num_filters_out", kMaxChannels)};
    const std::int64_t features = size("num_features_in", kMaxChannels);
    if (features * shape[2] != x_.channels) {
      fail("declares ", features, " features of ", counted(shape[2], "filter"),
           ", but its input has ", counted(x_.channels, "channel"));
    }
    Conv2dOptions options{.dilation = size("dilation", kMaxReceptiveField),
                          .feature_stride = size("strides", kMaxChannels)};
    if (layer_["padding"].string() != "valid") {
      const std::int64_t last_start =
          round_up(features, options.feature_stride) - options.feature_stride;
      const std::int64_t padding = std::max<std::int64_t>(last_start + shape[1] - features, 0);
      options.padding_before = padding / 2;
      options.padding_after = padding - padding / 2;
    }
    return conv2d(x_, kernel_and_bias(shape, {3, 2, 0, 1}), options);
  }

  RecurrentWeights recurrent_kernels(std::int64_t gates) const {
    require_arrays(3, 3);
    const Shape found = weights_[0].numbers().shape;
    if (found.rank() == 2 && found[1] != gates * width_ && found[1] % gates == 0) {
      fail("declares ", counted(width_, "unit"), " in its shape, but its kernel has ", found[1],
           " columns (", counted(found[1] / gates, "unit"), ')');
    }
    return {transposed(weight(0, "kernel", {x_.channels, gates * width_})),
            transposed(weight(1, "recurrent kernel", {width_, gates * width_}))};
  }

  Signal read_lstm() const {
    RecurrentWeights weights = recurrent_kernels(4);
    weights.bias_ih = weight(2, "bias", {4 * width_});
    return lstm(x_, std::move(weights));
  }

  Signal read_gru() const {
    RecurrentWeights weights = recurrent_kernels(3);
    const Shape bias = weights_[2].numbers().shape;
    if (bias.rank() == 1 && bias[0] == 3 * width_) {
      fail("it has one bias, as with reset_after=False; only reset_after=True is supported");
    }
    const Array biases = weight(2, "bias", {2, 3 * width_});
    weights.bias_ih = row(biases, 0);
    weights.bias_hh = row(biases, 1);
    // Keras orders the gates z, r, n, and PyTorch r, z, n.
    for (Array* array :
         {&weights.weight_ih, &weights.weight_hh, &*weights.bias_ih, &*weights.bias_hh}) {
      const auto second = array->bytes.begin() + std::ssize(array->bytes) / 3;
      std::swap_ranges(array->bytes.begin(), second, second);
    }
    return gru(x_, std::move(weights));
  }

  Signal read_prelu() const {
    require_arrays(1, 1);
    const Array slopes = weights_[0].numbers();
    const std::int64_t count = slopes.shape.numel();
    const bool is_one_a_filter = layer_["shape"].items().size() == 4 && slopes.shape.rank() > 0 &&
                                 count == slopes.shape[slopes.shape.rank() - 1] &&
                                 count == size("shape", kMaxChannels);
    if (count != 1 && count != width_ && !is_one_a_filter) {
      fail("its weights must be 1 slope or ", width_, ", but have shape ", slopes.shape);
    }
    return prelu(x_, slopes);
  }

  Signal read_batch_norm(std::int64_t filters) const {
    require_arrays(2, 4);
    const std::size_t mean = weights_.size() - 2;
    BatchNormWeights weights{.mean = weight(mean, "mean", {filters}),
                             .variance = weight(mean + 1, "variance", {filters}),
                             .epsilon = layer_["epsilon"].number()};
    if (mean > 0) {
      weights.gamma = weight(0, "gamma", {filters});
      weights.beta = weight(1, "beta", {filters});
    }
    return batch_norm(x_, weights);
  }

  Signal x_;
  Json layer_;
  std::int64_t width_;
  std::vector<Json> weights_;
};

}  // namespace

std::int64_t keras_width(const Json& shape) {
  const std::vector<Json> sizes = shape.items();
  if (sizes.empty()) shape.refuse("is empty");
  const std::int64_t last = sizes.back().integer(1, kMaxChannels);
  return sizes.size() == 4 ? last * sizes[2].integer(1, kMaxChannels) : last;
}

Signal keras_layer(const Signal& x, const Json& layer) {
  const KerasLayer entry(x, layer);
  const Signal y = entry.read(layer["type"].string());
  if (y.channels != entry.width()) {
    fail("its shape declares ", counted(entry.width(), "output"), ", but it has ", y.channels);
  }
  return y;
}

}  // namespace taper::formats
