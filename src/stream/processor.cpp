#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <tuple>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "stream/flush_denormals.hpp"
#include "stream/voice_exchange.hpp"
#include "taper/stream.hpp"

namespace taper::stream {
namespace {

constexpr std::size_t kChunk = kernels::stream::kChunk;
constexpr double kDefaultKnob = 0.5;
/// Other threads write the knobs, so their number cannot grow for a later model.
constexpr int kLeastKnobRoom = 16;
constexpr double kMaxSampleRate = 1e9;
constexpr double kMaxSeconds = 60;

/// The options as they hold for this model and every later one.
ProcessorOptions settled(ProcessorOptions options, const Model& model) {
  if (options.max_block < 1) fail("Processor: max_block must be positive, got ", options.max_block);
  if (const auto rate = options.sample_rate; rate && !(*rate > 0 && *rate <= kMaxSampleRate)) {
    fail("Processor: sample_rate must be positive and at most 1 GHz, got ", *rate);
  }
  for (const auto& [name, seconds] : {std::pair("knob_ramp_seconds", options.knob_ramp_seconds),
                                      std::pair("crossfade_seconds", options.crossfade_seconds)}) {
    if (!(seconds >= 0 && seconds <= kMaxSeconds)) {
      fail("Processor: ", name, " must be from 0 to ", kMaxSeconds, ", got ", seconds);
    }
  }
  if (std::ssize(options.knobs) > model.knobs()) {
    fail("Processor: the options set ", options.knobs.size(), " knobs, but the model has ",
         model.knobs());
  }
  for (const double knob : options.knobs) {
    if (!std::isfinite(knob)) fail("Processor: a knob must be finite, got ", knob);
  }
  options.knobs.resize(static_cast<std::size_t>(std::max(model.knobs(), kLeastKnobRoom)),
                       kDefaultKnob);
  if (!options.sample_rate) options.sample_rate = model.sample_rate();
  return options;
}

/// On many processors a 64-bit division takes as long as a small layer's whole block.
std::size_t divide(std::size_t count, std::size_t channels) {
  if (count == channels) return 1;
  if (!std::in_range<std::uint32_t>(count)) return count / channels;
  return static_cast<std::uint32_t>(count) / static_cast<std::uint32_t>(channels);
}

/// A chunk of interleaved frames for each purpose.
template <class Sample>
struct Scratch {
  Scratch(std::size_t inputs, std::size_t outputs)
      : input(kChunk * inputs), output(kChunk * outputs), fading(kChunk * outputs) {}

  std::vector<Sample> input;
  std::vector<Sample> output;
  std::vector<Sample> fading;
};

}  // namespace

class Processor::State {
 public:
  State(const Model& model, const ProcessorOptions& options)
      : inputs_(static_cast<std::size_t>(model.input_channels())),
        outputs_(static_cast<std::size_t>(model.output_channels())),
        options_(settled(options, model)),
        knobs_(options_.knobs.begin(), options_.knobs.end()),
        voice_(Voice::make(model, options_, knobs_)),
        knob_count_(model.knobs()),
        latency_(voice_->latency()),
        fade_frames_(frames_in(options_.crossfade_seconds, options_.sample_rate)),
        scratch_({inputs_, outputs_}, {inputs_, outputs_}) {
    bare_ = voice_->bare_engine();
  }

  template <class Sample>
  bool process(std::span<const Sample> input, std::span<Sample> output) noexcept {
    // A host that sends one frame at a time pays for every instruction here.
    auto* engine = std::get<Engine<Sample>*>(bare_);
    if (input.size() != inputs_ || output.size() != outputs_ || engine == nullptr ||
        exchange_.has_offer() || !host_flushed_ || !FlushDenormals::is_still_active())
        [[unlikely]] {
      return process_block(input, output);
    }
    return engine->process_frame(input.data(), output.data());
  }

  template <class Sample>
  [[gnu::noinline]] bool process_block(std::span<const Sample> input,
                                       std::span<Sample> output) noexcept {
    const std::size_t frames = divide(input.size(), inputs_);
    if (frames * inputs_ != input.size() || frames * outputs_ != output.size()) [[unlikely]] {
      std::ranges::fill(output, Sample{0});
      return false;
    }
    const FlushDenormals flush(host_flushed_);
    const Sample* source = input.data();
    if (source == output.data() && outputs_ > inputs_ && frames > 0) [[unlikely]] {
      // From the buffer's end, the input stays ahead of an output that grows faster.
      Sample* moved = output.data() + (output.size() - input.size());
      source = static_cast<Sample*>(std::memmove(moved, source, input.size_bytes()));
    }
    if (auto* engine = std::get<Engine<Sample>*>(bare_); engine && !exchange_.has_offer())
        [[likely]] {
      engine->process(source, output.data(), frames);
    } else {
      run_voices(source, output.data(), frames);
    }
    return true;
  }

  template <class Sample>
  bool process(std::span<const Sample* const> input, std::span<Sample* const> output,
               std::size_t frames) noexcept {
    if (input.size() != inputs_ || output.size() != outputs_) {
      for (Sample* channel : output) std::fill_n(channel, frames, Sample{0});
      return false;
    }
    if (inputs_ == 1 && outputs_ == 1) {
      return process(std::span(input[0], frames), std::span(output[0], frames));
    }
    const FlushDenormals flush(host_flushed_);
    auto& scratch = std::get<Scratch<Sample>>(scratch_);
    for (std::size_t start = 0; start < frames; start += kChunk) {
      const std::size_t count = std::min(kChunk, frames - start);
      for (std::size_t c = 0; c < inputs_; ++c) {
        const Sample* channel = input[c] + start;
        for (std::size_t t = 0; t < count; ++t) scratch.input[t * inputs_ + c] = channel[t];
      }
      run_voices(scratch.input.data(), scratch.output.data(), count);
      for (std::size_t c = 0; c < outputs_; ++c) {
        Sample* channel = output[c] + start;
        for (std::size_t t = 0; t < count; ++t) channel[t] = scratch.output[t * outputs_ + c];
      }
    }
    return true;
  }

  bool set_knob(int index, double value) noexcept {
    if (index < 0 || index >= knob_count_ || !std::isfinite(value)) return false;
    knobs_[static_cast<std::size_t>(index)].store(value, std::memory_order_relaxed);
    return true;
  }

  void reset() noexcept {
    if (fading_) end_fade();
    if (exchange_.has_offer()) {
      begin_fade();
      end_fade();
    }
    voice_->reset();
  }

  int latency() const noexcept { return latency_; }

  void set_model(const Model& model) {
    if (std::cmp_not_equal(model.input_channels(), inputs_) ||
        std::cmp_not_equal(model.output_channels(), outputs_)) {
      fail("set_model: the processor has ", inputs_, " input and ", outputs_,
           " output channels, but the model has ", model.input_channels(), " and ",
           model.output_channels());
    }
    if (model.knobs() > std::ssize(knobs_)) {
      fail("set_model: the processor has room for ", knobs_.size(), " knobs, but the model has ",
           model.knobs());
    }
    std::unique_ptr<Voice> voice = Voice::make(model, options_, knobs_);
    knob_count_ = model.knobs();
    latency_ = voice->latency();
    exchange_.offer(std::move(voice));
    free_old_models();
  }

  void free_old_models() { exchange_.free_retired(); }

 private:
  template <class Sample>
  [[gnu::noinline]] void run_voices(const Sample* input, Sample* output,
                                    std::size_t frames) noexcept {
    while (frames > 0 && (fading_ || exchange_.has_offer())) {
      if (!fading_) begin_fade();
      const auto left = static_cast<std::size_t>(fade_frames_ - faded_);
      const std::size_t count = std::min({frames, kChunk, left});
      crossfade(input, output, count);
      if (count == left) end_fade();
      input += count * inputs_;
      output += count * outputs_;
      frames -= count;
    }
    voice_->process(input, output, frames);
  }

  template <class Sample>
  void crossfade(const Sample* input, Sample* output, std::size_t frames) noexcept {
    Sample* old = std::get<Scratch<Sample>>(scratch_).fading.data();
    // The old voice goes first, since the new one may overwrite the input.
    fading_->process(input, old, frames);
    voice_->process(input, output, frames);
    for (std::size_t t = 0; t < frames; ++t, old += outputs_, output += outputs_) {
      ++faded_;
      const Sample share =
          faded_ > 0 ? static_cast<Sample>(faded_) / static_cast<Sample>(fade_frames_) : 0;
      for (std::size_t c = 0; c < outputs_; ++c) {
        output[c] = (1 - share) * old[c] + share * output[c];
      }
    }
  }

  void begin_fade() noexcept {
    fading_ = std::exchange(voice_, exchange_.take());
    bare_ = {};
    // Until the input has come through it, the new voice has nothing to say.
    faded_ = -voice_->latency();
  }

  void end_fade() noexcept {
    exchange_.retire(std::move(fading_));
    bare_ = voice_->bare_engine();
  }

  // A plain call reads only these five.
  std::size_t inputs_;
  std::size_t outputs_;
  Engines bare_{};
  VoiceExchange exchange_;
  bool host_flushed_ = false;  ///< Whether it flushed denormals itself in the last call.

  ProcessorOptions options_;
  KnobTargets knobs_;
  std::unique_ptr<Voice> voice_;
  std::unique_ptr<Voice> fading_;
  std::atomic<int> knob_count_;
  std::atomic<int> latency_;
  std::int64_t fade_frames_;
  std::int64_t faded_ = 0;
  std::tuple<Scratch<float>, Scratch<double>> scratch_;
};

Processor::Processor(const Model& model, const ProcessorOptions& options)
    : state_(std::make_unique<State>(model, options)) {}
Processor::Processor(Processor&&) noexcept = default;
Processor& Processor::operator=(Processor&&) noexcept = default;
Processor::~Processor() = default;

bool Processor::process(std::span<const float> input,
                        std::span<float> output) noexcept TAPER_NONBLOCKING {
  return state_->process(input, output);
}

bool Processor::process(std::span<const double> input,
                        std::span<double> output) noexcept TAPER_NONBLOCKING {
  return state_->process(input, output);
}

bool Processor::process(std::span<const float* const> input, std::span<float* const> output,
                        std::size_t frames) noexcept TAPER_NONBLOCKING {
  return state_->process(input, output, frames);
}

bool Processor::process(std::span<const double* const> input, std::span<double* const> output,
                        std::size_t frames) noexcept TAPER_NONBLOCKING {
  return state_->process(input, output, frames);
}

bool Processor::set_knob(int index, double value) noexcept TAPER_NONBLOCKING {
  return state_->set_knob(index, value);
}

void Processor::reset() noexcept TAPER_NONBLOCKING { state_->reset(); }
int Processor::latency() const noexcept TAPER_NONBLOCKING { return state_->latency(); }
void Processor::set_model(const Model& model) { state_->set_model(model); }
void Processor::free_old_models() { state_->free_old_models(); }

}  // namespace taper::stream
