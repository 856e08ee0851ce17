#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bench/case.hpp"

namespace taper::app {

enum class CaseSize : std::uint8_t {
  smoke,     ///< Tiny, to check that everything runs.
  standard,  ///< Each tensor within 64 MiB.
  full,      ///< The shapes of the projects that the cases come from.
};

struct CaseOptions {
  CaseSize size = CaseSize::standard;
  DType dtype = DType::f32;
  /// Frames that a stream is given at a time, if the user chose.
  std::optional<int> block{};

  /// `shape`, cut down for a smoke run.
  Shape fit(Shape shape) const {
    constexpr std::int64_t kSmokeExtent = 12;
    for (int axis = 0; size == CaseSize::smoke && axis < shape.rank(); ++axis) {
      shape[axis] = std::min(shape[axis], kSmokeExtent);
    }
    return shape;
  }
};

/// A case that is named but not yet made. A worker makes only its own, and so reads one model of
/// however many were named.
struct Choice {
  std::string id;
  /// The word, if it matches no suite or case and so must be a model file.
  std::optional<std::string> file;
  /// Throws if that file is missing or is no model that can stream.
  std::function<bench::Case()> make;
};

/// The cases that `what` asks for, each once, in its order: a word is a suite, "suite/case", a
/// glob of those or a model file, unless the words are "layer TYPE SECONDS IN OUT". With no words,
/// the default few. The list depends on the arguments alone, so every worker gets the same.
std::vector<Choice> choose_cases(std::span<const std::string> what, const CaseOptions& options);

}  // namespace taper::app
