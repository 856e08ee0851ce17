#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/sample.hpp"
#include "taper/ops/creation.hpp"
#include "taper/tensor.hpp"

// One record an op. case.cpp derives every check from it.
namespace taper::conformance {

using Tensors = std::vector<Tensor>;

/// What a record's function is given.
struct Call : Settings {
  Tensors inputs{};
  /// The dtype and device under test, for an op that has no input to take them from.
  TensorOptions options{};
  std::uint64_t seed = 0;

  /// Undefined past the last input.
  Tensor operator[](std::size_t i) const { return i < inputs.size() ? inputs[i] : Tensor(); }
  /// As an rvalue, whose storage the op may reuse.
  Tensor take(std::size_t i) { return std::move(inputs[i]); }
};

struct Results {
  Results(Tensor tensor);
  Results(const ValuesAndIndices& pair);
  Results(Tensors several);

  Tensors tensors;
};

/// A bit for each dtype.
using DTypes = unsigned;
constexpr DTypes only(DType dtype) { return 1U << static_cast<unsigned>(dtype); }
inline constexpr DTypes kWideFloats = only(DType::f32) | only(DType::f64);
inline constexpr DTypes kFloats = kWideFloats | only(DType::f16) | only(DType::bf16);
inline constexpr DTypes kIndices = only(DType::i32) | only(DType::i64);
inline constexpr DTypes kNumbers = kFloats | kIndices | only(DType::u8);
inline constexpr DTypes kAny = kNumbers | only(DType::boolean);

/// What a result's rounding error is in proportion to, besides the result; see bounds.hpp.
enum class Rounding : std::uint8_t {
  exact,     ///< There is none.
  relative,  ///< Nothing: no terms cancel.
  average,   ///< One term.
  sum,       ///< All the terms.
};

/// Which special values are planted among the drawn ones.
enum class Specials : std::uint8_t {
  all,  ///< NaN, infinities and zeros, or an integer dtype's limits, in every input.
  nan,  ///< A NaN in the first input; what infinities give depends on the algorithm.
  none,
};

/// The gradient group of an op whose floating point results have no derivative to check.
inline constexpr std::string_view kNoGradient = "-";

struct Op {
  std::string_view name{};
  std::string_view group{};
  /// Where the checks of gradients count; by default in `group`.
  std::string_view gradient_group{};
  /// Any other dtype must be refused.
  DTypes dtypes = kFloats;
  Rounding rounding = Rounding::exact;
  Results (*function)(Call&) = nullptr;
  /// Calls whose results come from `reference`, in sample.hpp's notation. The first is small, and
  /// sizes that must agree are equal while the others differ.
  std::string_view samples{};
  /// Those that it does not share with the rest of its family.
  std::string_view more_samples{};
  /// Calls with their results, gradients or refusals written out.
  std::string_view examples{};
  /// Of inputs that state none. By default -2 to 2, and -8 to 8 for integers.
  std::optional<Range> range{};
  Specials specials = Specials::all;
  /// How many terms make one element of the result; by default the first input's size over its.
  std::int64_t (*length)(const Call&) = nullptr;
  /// A backend may run it with a kernel of its own.
  bool is_composite = false;
  /// It is no public op, or only one form of one, so nothing says what it must refuse.
  bool is_program = false;
};

using Ops = std::span<const Op>;

Ops all_ops();
const Op& find_op(std::string_view name);

// The families, each in its file of ops/. They are constant tables, which compile to no code.
Ops creation_ops();
Ops arithmetic_ops();
Ops function_ops();
Ops activation_ops();
Ops comparison_ops();
Ops reduction_ops();
Ops view_ops();
Ops joining_ops();
Ops indexing_ops();
Ops matrix_ops();
Ops pooling_ops();
Ops layer_ops();
Ops programs();

/// The size of the first input along the setting `axis`.
std::int64_t along_axis(const Call& call);

}  // namespace taper::conformance
