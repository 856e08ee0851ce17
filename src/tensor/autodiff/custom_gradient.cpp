#include <utility>

#include "base/fail.hpp"
#include "graph/shape_rules.hpp"
#include "taper/autodiff.hpp"
#include "tensor/autodiff/tape.hpp"
#include "tensor/checks.hpp"

namespace taper {
namespace {

/// What a gradient must look like. The input itself is not kept, as the rule may not need it.
struct Expected {
  graph::TensorType type;
  Device device;
};

void check_gradient(std::size_t input, const Tensor& gradient, const Expected& expected) {
  if (!gradient.defined()) fail("custom_gradient: the rule gave no gradient for input ", input);
  if (gradient.shape() != expected.type.shape || gradient.dtype() != expected.type.dtype ||
      gradient.device() != expected.device) {
    fail("custom_gradient: input ", input, " is ", expected.type.shape, " of ", expected.type.dtype,
         " on ", expected.device, ", but the rule gave ", gradient.shape(), " of ",
         gradient.dtype(), " on ", gradient.device());
  }
}

}  // namespace

Tensor custom_gradient(const Tensor& result, const std::vector<Tensor>& inputs, GradientRule rule) {
  require_floating("custom_gradient", result);
  if (!rule) fail("custom_gradient: the rule is empty");
  std::vector<Expected> expected;
  for (const Tensor& input : inputs) {
    require_defined("custom_gradient", input);
    expected.push_back({{input.dtype(), input.shape()}, input.device()});
  }
  Tensor value = result.detach();
  if (!autodiff::is_recording_any(inputs)) return value;
  autodiff::record(value, "custom_gradient", inputs,
                   [expected = std::move(expected), rule = std::move(rule)](autodiff::Pass& pass) {
                     std::vector<Tensor> gradients = rule(pass.gradient());
                     if (gradients.size() != expected.size()) {
                       fail("custom_gradient: the rule gave ", gradients.size(), " gradients for ",
                            expected.size(), " inputs");
                     }
                     for (std::size_t i = 0; i < gradients.size(); ++i) {
                       pass.give(i, [&] {
                         check_gradient(i, gradients[i], expected[i]);
                         return std::move(gradients[i]);
                       });
                     }
                   });
  return value;
}

}  // namespace taper
