#include "conformance/trial.hpp"

#include <algorithm>
#include <exception>

#include "base/fail.hpp"
#include "conformance/bounds.hpp"
#include "conformance/inputs.hpp"
#include "taper/autodiff.hpp"
#include "taper/compile.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/joining.hpp"
#include "taper/testing.hpp"
#include "tensor/composite.hpp"

namespace taper::conformance {
namespace {

using testing::AssertionError;

bool is_real(const Tensor& tensor) { return tensor.defined() && is_floating_point(tensor.dtype()); }

double count_of(const Tensor& tensor) {
  return static_cast<double>(std::max<std::int64_t>(tensor.numel(), 1));
}

/// The floating point ones, end to end.
Tensor joined(const Tensors& tensors) {
  Tensors parts;
  for (const Tensor& tensor : tensors) {
    if (is_real(tensor)) parts.push_back(tensor.flatten());
  }
  return cat(parts);
}

/// The gradients of a loss that is not linear in the results, with their history.
Function gradient_of(const Function& function) {
  return [function](const Tensors& leaves) {
    Tensors outputs = function(leaves);
    if (std::ranges::none_of(outputs, is_real)) return outputs;
    const Tensor results = joined(outputs);
    const Tensor loss = (results * results).sum() / 2;
    const Gradients gradients = backward(loss, {.create_graph = true});
    Tensors found;
    for (const Tensor& leaf : leaves) {
      if (gradients.contains(leaf)) found.push_back(gradients[leaf]);
    }
    return Tensors{joined(found)};
  };
}

/// `expected` is rounded to `dtype` first, so that it overflows where the actual value must.
void compare(const std::string& what, const Tensor& actual, const Tensor& expected, DType dtype,
             const testing::Tolerance& bounds) {
  if (!actual.defined()) throw AssertionError(what + " is missing");
  if (dtype == DType::i64 && !actual.device().supports(dtype)) dtype = DType::i32;
  if (actual.dtype() != dtype) {
    throw AssertionError(text(what, " is ", actual.dtype(), ", expected ", dtype));
  }
  try {
    testing::assert_close(actual, expected.to(dtype), bounds);
  } catch (const AssertionError& error) {
    const std::string_view cause = error.what();
    throw AssertionError(text(what, cause.substr(cause.find(':'))));
  }
}

}  // namespace

Trial::Trial(const Case& check) : case_(check), inputs_(inputs_of(check)) {
  if (check.check == Check::refusal) return;
  if (check.check == Check::example) {
    for (const Array& result : check.sample.results) {
      expected_.results.push_back(literal(result, check.dtype));
    }
    for (const Array& gradient : check.sample.gradients) {
      expected_.gradients.push_back(literal(gradient, check.dtype));
    }
    return;
  }
  try {
    ask_reference();
  } catch (const Error& error) {
    is_moot_ = check.is_tentative;
    reference_error_ = text("reference cannot give the expected values: ", error.what());
  }
}

void Trial::ask_reference() {
  const bool needs_gradients =
      case_.check == Check::gradients || case_.check == Check::finite_differences;
  is_widened_ =
      is_floating_point(case_.dtype) && (needs_gradients || case_.op->rounding != Rounding::exact);
  Tensors inputs = inputs_;
  for (Tensor& input : inputs) {
    if (is_widened_ && is_real(input)) input = input.to(DType::f64);
    if (input.defined()) input = input.clone();
  }
  const Function function = function_on(reference_device(), is_widened_ ? DType::f64 : case_.dtype);
  expected_ = needs_gradients ? differentiate(function, inputs) : Outcome{function(inputs)};
  is_moot_ = needs_gradients && std::ranges::none_of(expected_.results, is_real);
}

Function Trial::function_on(DeviceChoice choice, DType dtype) const {
  Function function = [this, options = TensorOptions{dtype, choice.device}](Tensors inputs) {
    Call call{case_.sample.settings, std::move(inputs), options, case_.seed};
    return case_.op->function(call).tensors;
  };
  if (choice.is_fused) function = compile(std::move(function));
  return case_.is_second_order ? gradient_of(function) : function;
}

Tensors Trial::placed_on(Device device) const {
  Tensors placed(inputs_.size());
  for (std::size_t i = 0; i < placed.size(); ++i) placed[i] = place(inputs_[i], i, case_, device);
  return placed;
}

Outcome Trial::differentiate(const Function& function, Tensors inputs) const {
  for (Tensor& input : inputs) {
    if (is_real(input)) input = input.with_grad();
  }
  Outcome outcome{function(inputs), Tensors(inputs.size())};
  const auto real_results = std::ranges::count_if(outcome.results, is_real);
  if (real_results == 0) return outcome;
  const bool is_example = case_.check == Check::example;
  const Tensor result =
      is_example || real_results == 1 ? outcome.results[0] : joined(outcome.results);
  if (!result.requires_grad()) return outcome;

  const Tensor flowing_in =
      is_example ? ones_like(result)
                 : place(gradient_for(result, case_.seed), 0, case_, result.device());
  const Gradients gradients = backward(result, {.gradient = flowing_in});
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (gradients.contains(inputs[i])) outcome.gradients[i] = gradients[inputs[i]];
  }
  return outcome;
}

double Trial::length() const {
  if (case_.op->length != nullptr) {
    const TensorOptions options{.device = reference_device()};
    return static_cast<double>(case_.op->length({case_.sample.settings, inputs_, options}));
  }
  if (inputs_.empty() || expected_.results.empty()) return 1;
  return std::max(count_of(inputs_[0]) / count_of(expected_.results[0]), 1.0);
}

void Trial::judge(const Outcome& outcome) const {
  const Rounding rounding = case_.op->rounding;
  const Tensors& results = expected_.results;
  if (!results.empty() && outcome.results.size() != results.size()) {
    throw AssertionError(text(outcome.results.size(), " results, expected ", results.size()));
  }
  for (std::size_t i = 0; i < results.size() && !case_.is_second_order; ++i) {
    const DType dtype = is_widened_ && is_real(results[i]) ? case_.dtype : results[i].dtype();
    compare(text("result ", i), outcome.results[i], results[i].detach(), dtype,
            value_bounds(rounding, dtype, length()));
  }
  for (std::size_t i = 0; i < expected_.gradients.size(); ++i) {
    const Tensor& gradient = expected_.gradients[i];
    if (!gradient.defined()) continue;
    const double fan_out = count_of(outcome.results[0]) / count_of(gradient);
    const testing::Tolerance bounds =
        gradient_bounds(rounding, inputs_[i].dtype(), length(), fan_out, gradient);
    compare(text("the gradient of input ", i), outcome.gradients[i], gradient, inputs_[i].dtype(),
            times(case_.is_second_order ? 8 : 1, bounds));
  }
}

void Trial::check_values(DeviceChoice choice) const {
  const Function function = function_on(choice, case_.dtype);
  if (case_.arrangement == Arrangement::expiring) {
    judge({function(placed_on(choice.device))});
    return;
  }
  const Tensors inputs = placed_on(choice.device);
  judge(expected_.gradients.empty() ? Outcome{function(inputs)} : differentiate(function, inputs));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!inputs[i].defined()) continue;
    compare(text("input ", i, " after the call"), inputs[i], inputs_[i], inputs_[i].dtype(),
            {0, 0});
  }
}

void Trial::check_decomposition(DeviceChoice choice) const {
  const Tensors inputs = placed_on(choice.device);
  const Tensors own = function_on(choice, case_.dtype)(inputs);
  const DecomposeGuard decomposing;
  const Tensors decomposed = function_on(choice, case_.dtype)(inputs);
  judge({decomposed});
  for (std::size_t i = 0; i < own.size(); ++i) {
    const DType dtype = decomposed[i].dtype();
    compare(text("the kernel's result ", i), own[i], decomposed[i], dtype,
            times(2, value_bounds(case_.op->rounding, dtype, length())));
  }
}

void Trial::check_finite_differences(DeviceChoice choice) const {
  const Function function = function_on(choice, DType::f64);
  testing::gradcheck([&](const Tensors& leaves) { return joined(function(leaves)); },
                     placed_on(choice.device));
}

void Trial::check_refusal(DeviceChoice choice) const {
  const Function function = function_on(choice, case_.dtype);
  const Tensors inputs = placed_on(choice.device);
  const std::string& words = *case_.sample.refusal;
  try {
    function(inputs);
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(words) != std::string_view::npos) return;
    throw AssertionError(text("the error '", error.what(), "' does not say '", words, "'"));
  }
  throw AssertionError("the call was not refused");
}

std::optional<std::string> Trial::run(DeviceChoice choice) const {
  if (reference_error_) return reference_error_;
  try {
    switch (case_.check) {
      case Check::decomposition:
        check_decomposition(choice);
        break;
      case Check::finite_differences:
        check_finite_differences(choice);
        break;
      case Check::refusal:
        check_refusal(choice);
        break;
      default:
        check_values(choice);
    }
  } catch (const std::exception& error) {
    return error.what();
  }
  return {};
}

}  // namespace taper::conformance
