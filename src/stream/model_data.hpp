#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <variant>

#include "stream/plan.hpp"
#include "taper/stream.hpp"

namespace taper::stream {

/// What a Model holds.
struct ModelData {
  std::variant<std::shared_ptr<const Plan<float>>, std::shared_ptr<const Plan<double>>> plan{};
  int input_channels = 0;  ///< The plan's input is these, and then the knobs.
  int output_channels = 0;
  int knobs = 0;
  std::int64_t prewarm_frames = 0;
  int latency = 0;
  bool has_stride = false;
  bool slimmable = false;
  std::optional<double> sample_rate{};
  std::optional<double> loudness_db{};
  std::optional<double> input_level_dbu{};
  std::optional<double> output_level_dbu{};

  static const ModelData& of(const Model& model) { return *model.data_; }
  Model to_model() && { return Model(std::make_shared<const ModelData>(std::move(*this))); }
};

}  // namespace taper::stream
