#pragma once

#include <functional>
#include <optional>
#include <string>

#include "conformance/case.hpp"
#include "tensor/device_choice.hpp"

namespace taper::conformance {

/// An op with its settings bound. An input may be undefined.
using Function = std::function<Tensors(Tensors)>;

/// What a call gives. An input that has no gradient has an undefined one.
struct Outcome {
  Tensors results{};
  Tensors gradients{};
};

/// A case with its inputs and with what is expected of them, for any number of devices.
class Trial {
 public:
  explicit Trial(const Case& check);

  /// Whether the case has nothing to check: `reference` refused a tentative one, or there is no
  /// result to differentiate.
  bool is_moot() const { return is_moot_; }
  /// What went wrong, if anything did.
  std::optional<std::string> run(DeviceChoice choice) const;

  /// Both are on `reference`; what is expected is in f64 unless the op is exact.
  const Tensors& inputs() const { return inputs_; }
  const Outcome& expected() const { return expected_; }
  /// Throws testing::AssertionError if this is not what is expected, within the bounds.
  void judge(const Outcome& outcome) const;

 private:
  void ask_reference();
  Function function_on(DeviceChoice choice, DType dtype) const;
  Tensors placed_on(Device device) const;
  Outcome differentiate(const Function& function, Tensors inputs) const;
  double length() const;

  void check_values(DeviceChoice choice) const;
  void check_decomposition(DeviceChoice choice) const;
  void check_finite_differences(DeviceChoice choice) const;
  void check_refusal(DeviceChoice choice) const;

  const Case& case_;
  Tensors inputs_;
  Outcome expected_;
  bool is_widened_ = false;
  bool is_moot_ = false;
  std::optional<std::string> reference_error_;
};

}  // namespace taper::conformance
