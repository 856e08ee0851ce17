#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "graph/graph.hpp"

namespace taper::formats {

/// A streaming model, whatever file it came from.
struct ModelFile {
  std::string format;  ///< Such as "GuitarML".
  /// One input, [frames, channels], and one output. Signals and constants are f64, so that no
  /// precision is lost; an executor narrows them. The states given to a recurrent node are
  /// constants: their values before the first frame.
  graph::Graph graph;
  /// How many of the input's channels, the last ones, are knobs.
  int knobs = 0;
  /// The rate at which the model was trained, if the file or its format tells.
  std::optional<double> sample_rate;
  /// Frames of silence after which the state has settled.
  std::int64_t prewarm_frames = 0;
};

/// Tells the format by content. An error starts with the file's name.
ModelFile read_model(const std::filesystem::path& path);
ModelFile parse_model(std::string_view content, std::string_view name);

}  // namespace taper::formats
