#include "stream/voice.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "stream/flush_denormals.hpp"
#include "stream/model_data.hpp"
#include "stream/resampler.hpp"

namespace taper::stream {
namespace {

/// What is done about the host's rate.
struct Timing {
  /// They differ if the audio is resampled.
  RatePair rates{};
  double recurrent_delay = 1;
  std::optional<double> engine_rate{};
};

Timing choose_timing(const ModelData& model, const ProcessorOptions& options, bool has_history) {
  if (!model.sample_rate) return {.engine_rate = options.sample_rate};
  const double host_rate = options.sample_rate.value_or(*model.sample_rate);
  const RatePair rates = RatePair::of(host_rate, *model.sample_rate);
  const bool counts_frames = has_history || model.has_stride || model.latency > 0;
  if (options.rate_matching == RateMatching::delay_correction && !counts_frames &&
      rates.model_period > rates.host_period) {
    return {.recurrent_delay = host_rate / *model.sample_rate, .engine_rate = host_rate};
  }
  return {.rates = rates, .engine_rate = model.sample_rate};
}

/// How many of the host's frames go through the buffers at a time, which should stay in the cache.
std::size_t frames_per_pass(const ProcessorOptions& options, std::size_t values_per_frame) {
  constexpr std::size_t kValues = 2048;
  const auto block = static_cast<std::size_t>(options.max_block);
  return std::max<std::size_t>(kernels::stream::kChunk,
                               std::min(block, kValues / values_per_frame));
}

template <class T>
class TypedVoice final : public Voice {
 public:
  TypedVoice(std::shared_ptr<const Plan<T>> plan, const ModelData& model, const Timing& timing,
             const ProcessorOptions& options, const KnobTargets& knobs)
      : inputs_(static_cast<std::size_t>(model.input_channels)),
        outputs_(static_cast<std::size_t>(model.output_channels)),
        width_(inputs_ + static_cast<std::size_t>(model.knobs)),
        pass_(frames_per_pass(options, width_ + outputs_)),
        model_latency_(model.latency),
        engine_(std::move(plan), {.recurrent_delay = timing.recurrent_delay}),
        cast_input_(pass_ * inputs_),
        cast_output_(pass_ * outputs_) {
    for (std::size_t knob = 0; knob < width_ - inputs_; ++knob) {
      ramps_.emplace_back(knobs[knob], frames_in(options.knob_ramp_seconds, timing.engine_rate));
    }
    if (timing.rates.differ()) {
      resampler_.emplace(timing.rates, inputs_, outputs_, pass_, model.latency);
    }
    const std::size_t frames = std::max(pass_, resampler_ ? resampler_->max_model_frames() : 0);
    model_input_.resize(frames * width_);
    model_output_.resize(frames * outputs_);
    if (options.prewarm) {
      const double silence = static_cast<double>(model.prewarm_frames) * timing.recurrent_delay;
      prewarm(static_cast<std::size_t>(std::ceil(silence)));
    }
  }

  void process(const float* input, float* output, std::size_t frames) noexcept override {
    process_any(input, output, frames);
  }
  void process(const double* input, double* output, std::size_t frames) noexcept override {
    process_any(input, output, frames);
  }

  void reset() noexcept override {
    engine_.restore();
    for (KnobRamp& ramp : ramps_) ramp.jump();
    if (resampler_) resampler_->reset();
  }

  int latency() const noexcept override {
    return resampler_ ? resampler_->latency() : model_latency_;
  }

  Engines bare_engine() noexcept override {
    Engines engines{};
    if (!resampler_ && ramps_.empty()) std::get<Engine<T>*>(engines) = &engine_;
    return engines;
  }

 private:
  void prewarm(std::size_t frames) {
    const FlushDenormals flush;
    std::size_t count = 0;
    for (; frames > 0; frames -= count) {
      count = std::min(pass_, frames);
      run_engine(model_output_.data(), count);
    }
    engine_.save();
    if (resampler_ && count > 0) {
      resampler_->rest_at({&model_output_[(count - 1) * outputs_], outputs_});
    }
  }

  template <class Sample>
  void process_any(const Sample* input, Sample* output, std::size_t frames) noexcept {
    for (std::size_t start = 0; start < frames; start += pass_) {
      const std::size_t count = std::min(pass_, frames - start);
      if constexpr (std::is_same_v<Sample, T>) {
        run_pass(input + start * inputs_, output + start * outputs_, count);
      } else {
        std::copy_n(input + start * inputs_, count * inputs_, cast_input_.data());
        run_pass(cast_input_.data(), cast_output_.data(), count);
        std::copy_n(cast_output_.data(), count * outputs_, output + start * outputs_);
      }
    }
  }

  void run_pass(const T* input, T* output, std::size_t frames) noexcept {
    if (resampler_) {
      run_engine(model_output_.data(),
                 resampler_->to_model(input, frames, model_input_.data(), width_));
      resampler_->to_host(model_output_.data(), output);
    } else if (ramps_.empty()) {
      engine_.process(input, output, frames);
    } else {
      for (std::size_t c = 0; c < inputs_; ++c) {
        for (std::size_t t = 0; t < frames; ++t) {
          model_input_[t * width_ + c] = input[t * inputs_ + c];
        }
      }
      run_engine(output, frames);
    }
  }

  /// On the audio in model_input_, to which it adds the knobs.
  void run_engine(T* output, std::size_t frames) noexcept {
    T* column = model_input_.data() + inputs_;
    for (KnobRamp& ramp : ramps_) ramp.write(column++, width_, frames);
    engine_.process(model_input_.data(), output, frames);
  }

  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t width_;  ///< Inputs and knobs.
  std::size_t pass_;
  int model_latency_;
  Engine<T> engine_;
  std::vector<KnobRamp> ramps_;
  std::optional<Resampler<T>> resampler_;
  std::vector<T> model_input_;
  std::vector<T> model_output_;
  std::vector<T> cast_input_;  ///< For samples of the other type.
  std::vector<T> cast_output_;
};

}  // namespace

std::unique_ptr<Voice> Voice::make(const Model& model, const ProcessorOptions& options,
                                   const KnobTargets& knobs) {
  const ModelData& data = ModelData::of(model);
  return std::visit(
      [&]<class T>(const std::shared_ptr<const Plan<T>>& plan) -> std::unique_ptr<Voice> {
        const Timing timing = choose_timing(data, options, !plan->arena().histories.empty());
        return std::make_unique<TypedVoice<T>>(plan, data, timing, options, knobs);
      },
      data.plan);
}

}  // namespace taper::stream
