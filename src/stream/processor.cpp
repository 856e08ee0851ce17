#include <algorithm>
#include <cmath>
#include <cstring>
#include <variant>
#include <vector>

#include "base/fail.hpp"
#include "stream/engine.hpp"
#include "stream/flush_denormals.hpp"
#include "stream/model_data.hpp"
#include "taper/stream.hpp"

namespace taper::stream {
namespace {

constexpr std::size_t kChunk = kernels::stream::kChunk;

/// An engine, and what stands between it and the caller's buffers: knobs, casts and interleaving.
template <class T>
class Voice {
 public:
  Voice(std::shared_ptr<const Plan<T>> plan, const ModelData& model, bool prewarm)
      : inputs_(static_cast<std::size_t>(model.input_channels)),
        outputs_(static_cast<std::size_t>(model.output_channels)),
        width_(inputs_ + static_cast<std::size_t>(model.knobs)),
        engine_(std::move(plan)),
        input_(kChunk * width_, T{0.5}),
        output_(kChunk * outputs_) {
    if (!prewarm) return;
    const FlushDenormals flush;
    run_staged(
        static_cast<std::size_t>(model.prewarm_frames), [](std::size_t, std::size_t) { return 0; },
        [](std::size_t, std::size_t, T) {});
    engine_.save();
  }

  template <class Sample>
  bool process(std::span<const Sample> input, std::span<Sample> output) noexcept {
    // A division would be a good part of a one-frame call.
    const std::size_t frames = input.size() == inputs_ ? 1 : input.size() / inputs_;
    if (frames * inputs_ != input.size() || frames * outputs_ != output.size()) {
      std::ranges::fill(output, Sample{0});
      return false;
    }
    const FlushDenormals flush;
    const Sample* source = input.data();
    if (source == output.data() && outputs_ > inputs_ && frames > 0) {
      // From the buffer's end, the input stays ahead of an output that grows faster.
      Sample* moved = output.data() + (output.size() - input.size());
      source = static_cast<Sample*>(std::memmove(moved, source, input.size_bytes()));
    }
    if constexpr (std::is_same_v<Sample, T>) {
      if (width_ == inputs_) {
        engine_.process(source, output.data(), frames);
        return true;
      }
    }
    run_staged(
        frames, [&](std::size_t t, std::size_t c) { return source[t * inputs_ + c]; },
        [&](std::size_t t, std::size_t c, T y) {
          output[t * outputs_ + c] = static_cast<Sample>(y);
        });
    return true;
  }

  template <class Sample>
  bool process(std::span<const Sample* const> input, std::span<Sample* const> output,
               std::size_t frames) noexcept {
    if (input.size() != inputs_ || output.size() != outputs_) {
      for (Sample* channel : output) std::fill_n(channel, frames, Sample{0});
      return false;
    }
    const FlushDenormals flush;
    run_staged(
        frames, [&](std::size_t t, std::size_t c) { return input[c][t]; },
        [&](std::size_t t, std::size_t c, T y) { output[c][t] = static_cast<Sample>(y); });
    return true;
  }

  bool set_knob(int index, double value) noexcept {
    const std::size_t channel = inputs_ + static_cast<std::size_t>(index);
    if (index < 0 || channel >= width_ || !std::isfinite(value)) return false;
    for (std::size_t t = 0; t < kChunk; ++t) input_[t * width_ + channel] = static_cast<T>(value);
    return true;
  }

  void reset() noexcept { engine_.restore(); }

 private:
  /// Goes through the voice's own buffers, with read(frame, channel) and write(frame, channel, y).
  template <class Read, class Write>
  [[gnu::noinline]] void run_staged(std::size_t frames, Read read, Write write) noexcept {
    for (std::size_t start = 0; start < frames; start += kChunk) {
      const std::size_t count = std::min(kChunk, frames - start);
      for (std::size_t c = 0; c < inputs_; ++c) {
        for (std::size_t t = 0; t < count; ++t) {
          input_[t * width_ + c] = static_cast<T>(read(start + t, c));
        }
      }
      engine_.process(input_.data(), output_.data(), count);
      for (std::size_t c = 0; c < outputs_; ++c) {
        for (std::size_t t = 0; t < count; ++t) write(start + t, c, output_[t * outputs_ + c]);
      }
    }
  }

  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t width_;  ///< Inputs and knobs.
  Engine<T> engine_;
  std::vector<T> input_;  ///< The knobs' values stay in it.
  std::vector<T> output_;
};

using AnyVoice = std::variant<Voice<float>, Voice<double>>;

AnyVoice make_voice(const ModelData& model, const ProcessorOptions& options) {
  if (options.max_block < 1) fail("Processor: max_block must be positive, got ", options.max_block);
  if (const auto rate = options.sample_rate; rate && !(*rate > 0 && std::isfinite(*rate))) {
    fail("Processor: sample_rate must be positive, got ", *rate);
  }
  return std::visit([&](const auto& plan) { return AnyVoice(Voice(plan, model, options.prewarm)); },
                    model.plan);
}

}  // namespace

class Processor::State {
 public:
  State(const ModelData& model, const ProcessorOptions& options)
      : voice_(make_voice(model, options)) {}

  template <class Action>
  auto with_voice(Action action) noexcept {
    if (auto* voice = std::get_if<Voice<float>>(&voice_)) return action(*voice);
    return action(*std::get_if<Voice<double>>(&voice_));
  }

 private:
  AnyVoice voice_;
};

Processor::Processor(const Model& model, const ProcessorOptions& options)
    : state_(std::make_unique<State>(ModelData::of(model), options)) {}
Processor::Processor(Processor&&) noexcept = default;
Processor& Processor::operator=(Processor&&) noexcept = default;
Processor::~Processor() = default;

bool Processor::process(std::span<const float> input, std::span<float> output) noexcept {
  return state_->with_voice([=](auto& voice) { return voice.process(input, output); });
}

bool Processor::process(std::span<const double> input, std::span<double> output) noexcept {
  return state_->with_voice([=](auto& voice) { return voice.process(input, output); });
}

bool Processor::process(std::span<const float* const> input, std::span<float* const> output,
                        std::size_t frames) noexcept {
  return state_->with_voice([=](auto& voice) { return voice.process(input, output, frames); });
}

bool Processor::process(std::span<const double* const> input, std::span<double* const> output,
                        std::size_t frames) noexcept {
  return state_->with_voice([=](auto& voice) { return voice.process(input, output, frames); });
}

bool Processor::set_knob(int index, double value) noexcept {
  return state_->with_voice([=](auto& voice) { return voice.set_knob(index, value); });
}

void Processor::reset() noexcept {
  state_->with_voice([](auto& voice) { voice.reset(); });
}

}  // namespace taper::stream
