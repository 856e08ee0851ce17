#include "tests/formats/model_text.hpp"

#include <cmath>
#include <iomanip>

#include "base/fail.hpp"

namespace taper::test {

std::string json_list(const Samples& values) {
  std::string list;
  for (const double value : values) {
    list += text(list.empty() ? "" : ", ", std::setprecision(17), value);
  }
  return '[' + list + ']';
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const std::size_t at = text.find(from);
  if (at == std::string::npos) fail("the test's text has no ", from);
  return text.replace(at, from.size(), to);
}

std::string nam_file(std::string_view architecture, std::string_view config, const Samples& weights,
                     std::string_view extra) {
  return text('{', extra, R"("version": "0.7.0", "architecture": ")", architecture,
              R"(", "config": {)", config, R"(}, "weights": )", json_list(weights), '}');
}

std::string keras_file(int inputs, std::string_view layers, std::string_view extra) {
  return text('{', extra, R"("in_shape": [null, null, )", inputs, R"(], "layers": [)", layers,
              "]}");
}

std::string small_guitarml() {
  return R"({"model_data": {"model": "SimpleRNN", "unit_type": "GRU", "input_size": 2,
      "hidden_size": 1, "num_layers": 2, "output_size": 1, "skip": 1, "bias_fl": true},
    "state_dict": {
      "rec.weight_ih_l0": [[0.1, 0.2], [0.3, -0.4], [0.5, 0.6]],
      "rec.weight_hh_l0": [[0.7], [-0.8], [0.9]],
      "rec.bias_ih_l0": [0.15, 0.25, 0.35], "rec.bias_hh_l0": [-0.45, 0.55, 0.65],
      "rec.weight_ih_l1": [[1.1], [-1.2], [1.3]], "rec.weight_hh_l1": [[0.2], [0.4], [-0.6]],
      "rec.bias_ih_l1": [0, 0.1, 0.2], "rec.bias_hh_l1": [0.3, 0.4, 0.5],
      "lin.weight": [[2]], "lin.bias": [0.125]}})";
}

std::string small_keras() {
  return keras_file(1, R"(
    {"type": "dense", "activation": "tanh", "shape": [null, null, 2], "weights": [[[1, 2]], [3, 4]]},
    {"type": "conv1d", "shape": [null, null, 2], "kernel_size": [2], "dilation": [3], "groups": 2,
     "weights": [[[[0.1, 0.2]], [[0.3, 0.4]]], [0.5, 0.6]]},
    {"type": "batchnorm", "shape": [null, null, 2], "epsilon": 0.01, "weights": [[0, 1], [2, 5]]},
    {"type": "prelu", "shape": [null, null, 2], "weights": [[[0.25]]]},
    {"type": "conv2d", "shape": [null, null, 1, 1], "kernel_size_time": 1, "strides": 1,
     "kernel_size_feature": 2, "dilation": 1, "num_filters_in": 1, "num_features_in": 2,
     "num_filters_out": 1, "padding": "valid", "weights": [[[[[1]], [[-1]]]], [0]]},
    {"type": "gru", "shape": [null, null, 1],
     "weights": [[[1, 2, 3]], [[4, 5, 6]], [[0.7, 0.8, 0.9], [1, 1, 1]]]},
    {"type": "lstm", "shape": [null, null, 1],
     "weights": [[[1, 2, 3, 4]], [[5, 6, 7, 8]], [0, 1, 0, 1]]})");
}

std::string small_wavenet() {
  return nam_file("WaveNet", R"("head_scale": 1, "head": null, "layers": [
    {"input_size": 1, "condition_size": 1, "channels": 2, "head_size": 1, "head_bias": false,
     "kernel_size": 2, "dilations": [1, 4], "activation": "Tanh", "gated": true,
     "slimmable": {"method": "slice_channels_uniform", "kwargs": {"allowed_channels": [1, 2]}}},
    {"input_size": 2, "condition_size": 1, "channels": 1, "kernel_sizes": [3], "dilations": [2],
     "head": {"out_channels": 1, "kernel_size": 2, "bias": true}, "gating_mode": ["blended"],
     "activation": [{"type": "PReLU", "negative_slopes": [0.5]}], "secondary_activation": "Hardtanh",
     "conv_pre_film": {"shift": false, "groups": 1}, "layer1x1": {"active": false}}])",
                  noise(82), R"("sample_rate": 44100, "metadata": {"loudness": -12},)");
}

std::string small_container() {
  const auto gain = [](double factor, std::string_view extra) {
    return nam_file("Linear", R"("receptive_field": 1, "bias": false)", {factor}, extra);
  };
  return nam_file(
      "SlimmableContainer",
      text(R"("submodels": [{"max_value": 0.5, "model": )",
           gain(2, R"("sample_rate": 44100, "metadata": {"loudness": -20},)"),
           R"(}, {"max_value": 1.0, "model": )", gain(3, R"("metadata": null,)"), "}]"),
      {}, R"("metadata": {"loudness": -10, "input_level_dbu": 12.5, "output_level_dbu": null},)");
}

stream::Model load_f64(std::string_view content, double size) {
  return stream::Model::from_memory(content, {.dtype = DType::f64, .size = size});
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

}  // namespace taper::test
