// `reference` judges every backend, and shares the front end with them. So here whole ops, and
// their gradients by LibTorch's own autograd, are run with no part of Taper in between.

#include <ATen/ops/cat.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/zeros_like.h>
#include <gtest/gtest.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "base/fail.hpp"
#include "conformance/inputs.hpp"
#include "conformance/trial.hpp"
#include "tests/libtorch/equivalents.hpp"

namespace taper::test {
namespace {

using conformance::Case;
using conformance::Check;
using TorchTensors = std::vector<at::Tensor>;

template <class T>
at::Tensor copy_to_torch(const Tensor& tensor, at::ScalarType type) {
  std::vector<T> values = tensor.to_vector<T>();
  values.emplace_back();  // LibTorch wants an address, even for no elements.
  return at::from_blob(values.data(), {tensor.shape().begin(), tensor.shape().end()}, type)
      .clone()
      .to(scalar_type(tensor.dtype()));
}

at::Tensor to_torch(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return is_floating_point(tensor.dtype()) ? copy_to_torch<double>(tensor, at::kDouble)
                                           : copy_to_torch<std::int64_t>(tensor, at::kLong);
}

/// Positions are i64 in LibTorch and i32 in Taper; any other difference in dtype is kept.
Tensor from_torch(const at::Tensor& tensor, const Tensor& expected) {
  const at::Tensor dense = tensor.detach().contiguous();
  const DType dtype = *std::ranges::find(kAllDTypes, dense.scalar_type(), scalar_type);
  const bool holds_positions = dtype == DType::i64 && expected.dtype() == DType::i32;
  return from_bytes({static_cast<const std::byte*>(dense.const_data_ptr()), dense.nbytes()}, dtype,
                    Shape(std::span(dense.sizes().begin(), dense.sizes().end())),
                    {holds_positions ? DType::i32 : dtype, conformance::reference_device()});
}

at::Tensor joined(const TorchTensors& tensors) {
  TorchTensors parts;
  for (const at::Tensor& tensor : tensors) {
    if (tensor.defined() && tensor.is_floating_point()) parts.push_back(tensor.flatten());
  }
  return at::cat(parts);
}

/// Undefined for an input that the loss does not depend on.
TorchTensors gradients_of(const at::Tensor& loss, const TorchTensors& inputs) {
  TorchTensors gradients(inputs.size());
  for (std::size_t i = 0; i < inputs.size() && loss.requires_grad(); ++i) {
    if (!inputs[i].defined() || !inputs[i].requires_grad()) continue;
    gradients[i] = torch::autograd::grad({loss}, {inputs[i]}, {}, true, true, true)[0];
  }
  return gradients;
}

TorchCall call_of(const Case& check, const conformance::Trial& trial) {
  TorchCall call{check.sample.settings, {}, scalar_type(check.dtype), check.seed};
  for (const Tensor& input : trial.inputs()) {
    const at::Tensor& copy = call.inputs.emplace_back(to_torch(input));
    if (check.check == Check::gradients && copy.defined() && copy.is_floating_point())
      copy.requires_grad_();
  }
  return call;
}

conformance::Outcome run_in_torch(const Case& check, const conformance::Trial& trial) {
  const conformance::Outcome& expected = trial.expected();
  const TorchCall call = call_of(check, trial);
  TorchTensors results = torch_equivalent(check.op->name)(call).tensors;
  if (check.is_second_order) {
    results = {joined(gradients_of(joined(results).square().sum().div(2), call.inputs))};
  }

  conformance::Outcome outcome;
  for (std::size_t i = 0; i < results.size(); ++i) {
    outcome.results.push_back(from_torch(results[i], expected.results.at(i)));
  }
  if (check.check != Check::gradients) return outcome;
  const at::Tensor result = joined(results);
  const at::Tensor weights =
      to_torch(conformance::gradient_for(from_torch(result, expected.results[0]), check.seed));
  const TorchTensors gradients = gradients_of(result.mul(weights).sum(), call.inputs);
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    const Tensor& wanted = expected.gradients[i];
    // LibTorch may leave out a gradient that is 0, and has none for cross-entropy's class weights.
    const bool is_class_weight = check.op->group == "cross_entropy" && i == 2;
    outcome.gradients.push_back(
        !wanted.defined() || is_class_weight
            ? wanted
            : from_torch(gradients[i].defined() ? gradients[i] : at::zeros_like(call[i]), wanted));
  }
  return outcome;
}

/// LibTorch's own rounding in narrow floats is not under test, nor is its handling of strides.
bool is_plain(const Case& check) {
  return (check.check == Check::values || check.check == Check::gradients) &&
         check.arrangement == conformance::Arrangement::contiguous &&
         (check.dtype == DType::f32 || !is_floating_point(check.dtype));
}

/// Where Taper's documented rule is not LibTorch's.
bool differs_by_design(const Case& check) {
  const std::string_view op = check.op->name;
  const bool has_specials = check.fill == conformance::Fill::specials;
  if (op.starts_with("conv") && check.sample.inputs[1].shape.numel() == 0) return true;
  // LibTorch's shortcuts skip its checks of an index into, or a window over, an empty axis.
  const bool has_shortcut = op == "index_add" || op == "adaptive_avg_pool2d";
  if (has_shortcut && check.sample.inputs[0].shape.numel() == 0) return true;
  // LibTorch leaves a cast out of range undefined, and traps on the lowest integer over -1.
  const bool is_integer = !is_floating_point(check.dtype);
  return has_specials && (op == "to" || op == "gelu" || op == "silu" ||
                          (is_integer && (op == "to and back" || check.op->group == "div")));
}

bool torch_accepts(const Case& check, const conformance::Trial& trial) {
  try {
    torch_equivalent(check.op->name)(call_of(check, trial));
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}

/// LibTorch warns about each variance of too few values.
struct Silence : c10::WarningHandler {
  void process(const c10::Warning& /*warning*/) override {}
};

TEST(Reference, AgreesWithLibTorchOnValuesAndGradients) {
  Silence silence;
  const c10::WarningUtils::WarningHandlerGuard guard(&silence);
  for (const conformance::Op& op : conformance::all_ops()) {
    // Random sequences and printouts are each library's own.
    if (op.group == "random" || op.group == "display") continue;
    ASSERT_NE(torch_equivalent(op.name), nullptr) << op.name << " needs a line in equivalents.cpp";
    int compared = 0;
    for (Case check : cases_of(op, 1)) {
      if (!is_plain(check) || differs_by_design(check)) continue;
      if (check.dtype == DType::f32) check.dtype = DType::f64;
      const conformance::Trial trial(check);
      if (trial.is_moot()) {
        // The suite passes over a derived size that `reference` refuses, which could hide a fault.
        EXPECT_FALSE(check.check == Check::values && torch_accepts(check, trial)) << check;
        continue;
      }
      try {
        trial.judge(run_in_torch(check, trial));
        ++compared;
      } catch (const c10::Error& error) {
        // LibTorch lacks some ops on integers, and refuses some empty tensors that Taper takes.
        if (check.is_tentative || check.dtype != DType::f64) continue;
        ADD_FAILURE() << check << ": " << error.what_without_backtrace();
      } catch (const std::exception& error) {
        ADD_FAILURE() << check << ": in LibTorch, " << error.what();
      }
    }
    EXPECT_GT(compared, 0) << op.name;
  }
}

}  // namespace
}  // namespace taper::test
