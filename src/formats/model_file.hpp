#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.hpp"

namespace taper::formats {

/// A layer as its file describes it, which may be several of the graph's nodes.
struct LayerSummary {
  std::string name;
  std::int64_t outputs = 0;
  std::int64_t parameters = 0;
};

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

  /// The file states no rate: `sample_rate` is the one that its format's players assume.
  bool rate_is_assumed = false;
  /// ReadOptions::size makes a difference.
  bool slimmable = false;
  /// How many input frames an output frame depends on; none for a recurrent model.
  std::optional<std::int64_t> receptive_field{};
  std::int64_t parameters = 0;
  std::vector<LayerSummary> layers{};

  // Metadata, which is for the host to apply and never changes the output.
  std::string name{};
  std::optional<double> loudness_db{};       ///< Output level for NAM's test signal.
  std::optional<double> input_level_dbu{};   ///< The analogue level of 0 dBFS going in.
  std::optional<double> output_level_dbu{};  ///< And coming out.

  void set_rate(std::optional<double> stated, double assumed) {
    sample_rate = stated.value_or(assumed);
    rate_is_assumed = !stated;
  }

  std::int64_t inputs() const { return graph.value(graph.inputs().front()).type.shape[1]; }
  std::int64_t outputs() const { return graph.value(graph.outputs().front()).type.shape[1]; }
};

struct ReadOptions {
  /// From 0, the smallest form of a slimmable NAM model, to 1, the whole. Others ignore it.
  double size = 1;
};

/// Tells the format by content. An error starts with the file's name.
ModelFile read_model(const std::filesystem::path& path, const ReadOptions& options = {});
ModelFile parse_model(std::string_view content, std::string_view name,
                      const ReadOptions& options = {});

}  // namespace taper::formats
