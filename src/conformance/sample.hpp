#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "taper/dtype.hpp"
#include "taper/ops/size2d.hpp"
#include "taper/scalar.hpp"
#include "taper/shape.hpp"

// The notation in which records give an op's arguments. Words are parted by spaces, samples by ';'.
//
//   [2,3]           a tensor of drawn values, in the dtype under test
//   i32[4]:0..2     one of a fixed dtype, and drawn from this range
//   [2]=1,nan       one of these values; a single value fills it
//   -               an undefined tensor
//   stride=2,1      a setting; a dtype's name stands for its number
//   -> [2]=1,0      the results
//   <- [2]=0,1      the gradients of the sum of the first result, '-' where none is stated
//   ! some words    the call is refused, with these words in the message
namespace taper::conformance {

struct Range {
  double low = 0;
  double high = 0;
};

struct Array {
  bool defined = true;
  Shape shape{};
  std::optional<DType> dtype{};
  std::optional<Range> range{};
  std::vector<double> values{};
};

struct Setting {
  std::string name;
  std::vector<double> values;
};

struct Settings {
  std::vector<Setting> all{};

  bool has(std::string_view name) const { return !reals(name).empty(); }
  /// These three are empty for a setting that is absent.
  std::vector<double> reals(std::string_view name) const;
  std::vector<std::int64_t> integers(std::string_view name) const;
  Axes axes(std::string_view name = "axes") const;

  double real(std::string_view name, double otherwise = 0) const;
  int integer(std::string_view name, int otherwise = 0) const;
  bool flag(std::string_view name) const { return real(name) != 0; }
  /// An integer if it is whole.
  Scalar scalar(std::string_view name) const;
  Size2d pair(std::string_view name, Size2d otherwise = 0) const;
};

struct Sample {
  std::vector<Array> inputs{};
  Settings settings{};
  std::vector<Array> results{};
  std::vector<Array> gradients{};
  std::optional<std::string> refusal{};

  /// Of all inputs together.
  std::int64_t numel() const;
};

std::vector<Sample> parse_samples(std::string_view notation);

/// The inputs and settings, in the notation.
std::ostream& operator<<(std::ostream& out, const Sample& sample);

}  // namespace taper::conformance
