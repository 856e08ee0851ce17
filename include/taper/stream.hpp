#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "taper/dtype.hpp"
#include "taper/error.hpp"

/// Trained models inside an audio callback. Link Taper::stream.
namespace taper::stream {

struct ModelData;

struct ModelOptions {
  /// f32 or f64: the type of the weights, the state and the arithmetic.
  DType dtype = DType::f32;
  /// The rate at which the model was trained, in place of what the file or its format says.
  std::optional<double> sample_rate{};
  /// From 0, the smallest form of a slimmable NAM model, to 1, the whole. Other models ignore it.
  double size = 1;
};

/// A model that is ready to run. It never changes, so copies and processors on any thread share
/// its weights.
class Model {
 public:
  /// The format is told by content. Throws an Error that names the file, the layer and the cause.
  static Model load(const std::filesystem::path& path, const ModelOptions& options = {});
  /// The same for a file's bytes, which are not needed afterwards. `name` stands in errors.
  static Model from_memory(std::string_view content, const ModelOptions& options = {},
                           std::string_view name = "model");

  /// Values in a frame of input; knobs are not among them.
  int input_channels() const noexcept;
  int output_channels() const noexcept;
  int knobs() const noexcept;
  /// The rate at which the model was trained, if known.
  std::optional<double> sample_rate() const noexcept;
  DType dtype() const noexcept;

  /// NAM's metadata, which is for the host to apply: the output level for a fixed test signal, and
  /// the analogue levels that 0 dBFS stands for going in and coming out.
  std::optional<double> loudness_db() const noexcept;
  std::optional<double> input_level_dbu() const noexcept;
  std::optional<double> output_level_dbu() const noexcept;

 private:
  friend struct ModelData;
  explicit Model(std::shared_ptr<const ModelData> data) : data_(std::move(data)) {}

  std::shared_ptr<const ModelData> data_;
};

struct ProcessorOptions {
  /// The rate of the audio that will be processed; by default the model's.
  std::optional<double> sample_rate{};
  /// The longest block to expect. Longer ones are split inside.
  int max_block = 512;
  /// Starts from the state that silence settles in, where the model's format asks for that.
  bool prewarm = true;
};

/// One running instance of a model, for one thread at a time. Construction allocates and may
/// throw. The noexcept members are real-time safe: no allocation, lock or system call.
class Processor {
 public:
  explicit Processor(const Model& model, const ProcessorOptions& options = {});
  Processor(Processor&&) noexcept;
  Processor& operator=(Processor&&) noexcept;
  ~Processor();

  /// Any number of interleaved frames, in place or not. A non-finite input sample counts as 0.
  /// Spans that do not hold the same whole number of frames zero the output and give false.
  bool process(std::span<const float> input, std::span<float> output) noexcept;
  bool process(std::span<const double> input, std::span<double> output) noexcept;

  /// One pointer a channel. A wrong number of channels zeroes the output and gives false.
  bool process(std::span<const float* const> input, std::span<float* const> output,
               std::size_t frames) noexcept;
  bool process(std::span<const double* const> input, std::span<double* const> output,
               std::size_t frames) noexcept;

  /// Knobs start at 0.5. Gives false, and does nothing, for an index that the model lacks or a
  /// value that is not finite.
  bool set_knob(int index, double value) noexcept;

  /// Returns to the state after construction; knobs keep their values.
  void reset() noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace taper::stream
