#include <algorithm>
#include <cmath>
#include <utility>

#include "apps/taper/run/render.hpp"
#include "stream/resampler.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/run_graph.hpp"

namespace taper::app {
namespace {

/// Interleaved frames.
using Samples = std::vector<float>;

/// As in a Processor, a sample that is not finite counts as 0.
Samples read_all(SignalReader& reader) {
  const auto channels = static_cast<std::size_t>(reader.format().channels);
  Samples samples;
  Samples chunk(256 * channels);
  while (const std::size_t frames = reader.read(chunk)) {
    samples.insert(samples.end(), chunk.data(), chunk.data() + frames * channels);
  }
  std::ranges::replace_if(samples, [](float sample) { return !std::isfinite(sample); }, 0.0F);
  return samples;
}

Samples run_model(const Job& job, Device device, Samples samples, std::int64_t channels) {
  const std::int64_t prewarm = job.model.prewarm_frames;
  samples.insert(samples.begin(), static_cast<std::size_t>(prewarm * channels), 0.0F);
  const std::int64_t frames = std::ssize(samples) / channels;

  const Tensor signal = from_data(samples, {frames, channels}, {.device = device});
  const std::vector<float> settings(job.knobs.begin(), job.knobs.end());
  const Tensor knobs =
      from_data(settings, {1, job.model.knobs}, {.device = device}).expand({frames, -1});
  const std::int64_t width = channels / job.copies;
  std::vector<Tensor> outputs;
  for (int copy = 0; copy < job.copies; ++copy) {
    const Tensor input = cat({signal.narrow(1, copy * width, width), knobs}, 1);
    outputs.push_back(run_graph(job.model.graph, {&input, 1}).front());
  }
  return cat(outputs, 1).narrow(0, prewarm, frames - prewarm).to_vector<float>();
}

Samples run_resampled(const Job& job, Device device, Samples samples, int channels,
                      stream::RatePair rates) {
  const auto inputs = static_cast<std::size_t>(channels);
  const auto outputs = static_cast<std::size_t>(job.model.outputs() * job.copies);
  const auto latency = static_cast<std::size_t>(rates.latency());
  const std::size_t frames = samples.size() / inputs + latency;
  samples.resize(frames * inputs);

  stream::Resampler<float> resampler(rates, inputs, outputs, frames);
  Samples converted(resampler.max_model_frames() * inputs);
  resampler.to_model(samples.data(), frames, converted.data(), inputs);
  samples.resize(frames * outputs);
  resampler.to_host(run_model(job, device, std::move(converted), channels).data(), samples.data());
  return {samples.data() + latency * outputs, samples.data() + samples.size()};
}

}  // namespace

void render_whole_signal(const Job& job, Device device, SignalReader& reader,
                         SignalWriter& writer) {
  const stream::RatePair rates =
      job.sample_rate && job.model.sample_rate
          ? stream::RatePair::of(*job.sample_rate, *job.model.sample_rate)
          : stream::RatePair();
  const int channels = reader.format().channels;
  Samples samples = read_all(reader);
  if (samples.empty()) return;
  writer.write(rates.differ() ? run_resampled(job, device, std::move(samples), channels, rates)
                              : run_model(job, device, std::move(samples), channels));
}

}  // namespace taper::app
