#include <algorithm>
#include <span>

#include "apps/taper/run/render.hpp"
#include "stream/make_model.hpp"

namespace taper::app {
namespace {

/// One copy of the model, with its share of the file's channels.
class Voice {
 public:
  Voice(const Job& job, const stream::Model& model)
      : processor_(model, {.max_block = job.block, .prewarm = false}),
        inputs_(static_cast<std::size_t>(model.input_channels())),
        outputs_(static_cast<std::size_t>(model.output_channels())),
        block_(static_cast<std::size_t>(job.block)) {
    for (int knob = 0; knob < model.knobs(); ++knob) processor_.set_knob(knob, job.knobs[knob]);
    processor_.reset();
    // Not left to the processor, which would settle with its knobs at their defaults.
    std::vector<float> silence(block_ * inputs_);
    std::vector<float> unheard(block_ * outputs_);
    for (std::int64_t left = job.model.prewarm_frames; left > 0; left -= job.block) {
      process(silence.data(), unheard.data(), std::min(block_, static_cast<std::size_t>(left)));
    }
  }

  void process(const float* input, float* output, std::size_t frames) {
    for (std::size_t at = 0; at < frames; at += block_) {
      const std::size_t count = std::min(block_, frames - at);
      processor_.process(std::span(input + at * inputs_, count * inputs_),
                         std::span(output + at * outputs_, count * outputs_));
    }
  }

 private:
  stream::Processor processor_;
  std::size_t inputs_;
  std::size_t outputs_;
  std::size_t block_;
};

/// Copies `frames` runs of `width` values, between buffers whose frames differ in length.
void copy_channels(const float* from, std::size_t from_step, float* to, std::size_t to_step,
                   std::size_t width, std::size_t frames) {
  for (std::size_t frame = 0; frame < frames; ++frame) {
    std::copy_n(from + frame * from_step, width, to + frame * to_step);
  }
}

}  // namespace

void render_in_blocks(const Job& job, SignalReader& reader, SignalWriter& writer) {
  const stream::Model model = stream::make_model(job.model);
  const auto copies = static_cast<std::size_t>(job.copies);
  const auto inputs = static_cast<std::size_t>(model.input_channels());
  const auto outputs = static_cast<std::size_t>(model.output_channels());
  std::vector<Voice> voices;
  voices.reserve(copies);
  while (voices.size() < copies) voices.emplace_back(job, model);

  // Files are read a whole number of blocks at a time, and not in pieces as small as a block may
  // be.
  constexpr std::size_t kChunkValues = 16384;
  const auto block = static_cast<std::size_t>(job.block);
  const std::size_t chunk = block * (1 + kChunkValues / (block * std::max(inputs, outputs)));
  std::vector<float> file_input(chunk * inputs * copies);
  std::vector<float> file_output(chunk * outputs * copies);
  std::vector<float> input(chunk * inputs);
  std::vector<float> output(chunk * outputs);
  while (const std::size_t frames = reader.read(file_input)) {
    for (std::size_t i = 0; i < copies; ++i) {
      copy_channels(&file_input[i * inputs], inputs * copies, input.data(), inputs, inputs, frames);
      voices[i].process(input.data(), output.data(), frames);
      copy_channels(output.data(), outputs, &file_output[i * outputs], outputs * copies, outputs,
                    frames);
    }
    writer.write(std::span(file_output).first(frames * outputs * copies));
  }
}

}  // namespace taper::app
