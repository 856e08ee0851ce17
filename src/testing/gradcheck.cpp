#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>
#include <utility>

#include "base/fail.hpp"
#include "taper/autodiff.hpp"
#include "taper/ops/creation.hpp"
#include "taper/testing.hpp"

namespace taper::testing {
namespace {

using Function = std::function<Tensor(const std::vector<Tensor>&)>;

bool is_real(const Tensor& tensor) { return tensor.defined() && is_floating_point(tensor.dtype()); }

std::vector<Tensor> as_leaves(std::vector<Tensor> inputs) {
  const bool has_f64 = std::ranges::all_of(inputs, [](const Tensor& input) {
    return !input.defined() || input.device().supports(DType::f64);
  });
  for (Tensor& input : inputs) {
    if (input.defined() && !has_f64) input = input.to(Device("reference"));
    if (is_real(input)) input = input.detach().to(DType::f64).with_grad();
  }
  return inputs;
}

/// One weighted sum stands for the whole result. No two weights are equal, so that errors do not
/// cancel as they would in a plain sum of a softmax; nor do they draw on the random sequence.
std::vector<double> weights_for(const Tensor& result) {
  std::vector<double> weights(result.numel());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = 0.5 + std::fmod(static_cast<double>(i + 1) * std::numbers::phi, 1.0);
  }
  return weights;
}

std::vector<double> central_differences(const Function& function, std::vector<Tensor> leaves,
                                        std::size_t which, const std::vector<double>& weights,
                                        double step) {
  const Tensor leaf = leaves[which];
  std::vector<double> values = leaf.to_vector<double>();
  const auto result_at = [&](double& element, double moved) {
    const double kept = std::exchange(element, moved);
    leaves[which] = from_data(values, leaf.shape(), {.device = leaf.device()}).with_grad();
    element = kept;
    std::vector<double> result = function(leaves).to_vector<double>();
    if (result.size() != weights.size()) fail("gradcheck: the result's size depends on the values");
    return result;
  };
  std::vector<double> slopes(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::vector<double> above = result_at(values[i], values[i] + step);
    const std::vector<double> below = result_at(values[i], values[i] - step);
    for (std::size_t j = 0; j < weights.size(); ++j) {
      // An element that stays at an infinity has not moved.
      if (above[j] != below[j]) slopes[i] += weights[j] * (above[j] - below[j]) / (2 * step);
    }
    if (!std::isfinite(slopes[i])) {
      throw AssertionError(
          text("gradcheck: the function is not finite near element ", i, " of input ", which));
    }
  }
  return slopes;
}

}  // namespace

void gradcheck(const Function& function, const std::vector<Tensor>& inputs,
               const GradcheckOptions& options) {
  if (!(options.step > 0)) fail("gradcheck: the step must be positive, got ", options.step);
  if (std::ranges::none_of(inputs, is_real)) fail("gradcheck: expected a floating point input");
  const std::vector<Tensor> leaves = as_leaves(inputs);
  const Tensor result = function(leaves);
  if (!result.defined() || result.dtype() != DType::f64) {
    fail("gradcheck: the function must compute in f64, the dtype of the inputs that it is given");
  }
  const std::vector<double> weights = weights_for(result);
  Gradients gradients;
  if (result.requires_grad()) {
    // The function may use tensors whose history the caller still needs.
    gradients = backward(
        result, {.gradient = from_data(weights, result.shape(), {.device = result.device()}),
                 .retain_graph = true});
  }

  for (std::size_t i = 0; i < leaves.size(); ++i) {
    const Tensor& leaf = leaves[i];
    if (!is_real(leaf)) continue;
    const Tensor slopes = from_data(central_differences(function, leaves, i, weights, options.step),
                                    leaf.shape(), {.device = leaf.device()});
    const bool is_reached = gradients.contains(leaf);
    try {
      assert_close(is_reached ? gradients[leaf] : zeros_like(leaf), slopes,
                   {options.rtol, options.atol});
    } catch (const AssertionError& error) {
      const std::string_view cause = error.what();
      throw AssertionError(text("gradcheck: the gradient of input ", i,
                                is_reached ? " is not" : " is missing, and 0 is not",
                                " what finite differences give", cause.substr(cause.find(':'))));
    }
  }
}

}  // namespace taper::testing
