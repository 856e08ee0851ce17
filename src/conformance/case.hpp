#pragma once

#include <cstdint>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "conformance/op.hpp"

namespace taper::conformance {

enum class Check : std::uint8_t {
  values,              ///< Against `reference`; the inputs must also stay as they were.
  decomposition,       ///< The backend's own kernel against the decomposition on that backend.
  gradients,           ///< Against `reference` in f64.
  finite_differences,  ///< Gradients against the backend's own values in f64.
  example,             ///< Against the results and gradients that the sample states.
  refusal,
};

/// How the inputs lie in memory.
enum class Arrangement : std::uint8_t {
  contiguous,
  expiring,  ///< Contiguous, and the op holds the only handle.
  transposed,
  channels_last,
  padded,   ///< Rows are dense, but start at odd places and have gaps between them.
  stepped,  ///< Every other element of a row.
  flipped,
  broadcast,  ///< One axis has stride 0.
  elsewhere,  ///< On another device.
};

enum class Fill : std::uint8_t { drawn, ties, specials };

/// One check of one call.
struct Case {
  const Op* op = nullptr;
  Sample sample{};
  std::uint64_t seed = 0;
  Check check = Check::values;
  DType dtype = DType::f32;
  Arrangement arrangement = Arrangement::contiguous;
  /// The only input to be arranged; by default all are.
  std::optional<std::size_t> arranged_input{};
  Fill fill = Fill::drawn;
  /// The function under test is the op's gradient, so that a check reaches the second derivative.
  bool is_second_order = false;
  /// Nobody wrote these sizes or values, so the case counts only if `reference` accepts them.
  bool is_tentative = false;

  std::string_view group() const;
  /// Whether a backend has every dtype that it takes.
  bool can_run_on(Device device) const;
};

/// Every check that a record leads to.
std::vector<Case> cases_of(const Op& op, std::uint64_t seed);

/// The same case with one size, or all that are equal, made smaller: the smallest first.
std::vector<Case> smaller_cases(const Case& original);

std::ostream& operator<<(std::ostream& out, const Case& check);

}  // namespace taper::conformance
