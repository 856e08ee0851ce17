#include <algorithm>
#include <cmath>

#include "apps/taper/run/render.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/joining.hpp"
#include "tensor/run_graph.hpp"

namespace taper::app {
namespace {

/// All the file's frames after `silence` frames of zeros. As in a Processor, a sample that is not
/// finite counts as 0.
std::vector<float> read_all(SignalReader& reader, std::int64_t silence) {
  const auto channels = static_cast<std::size_t>(reader.format().channels);
  std::vector<float> samples(static_cast<std::size_t>(silence) * channels);
  std::vector<float> chunk(256 * channels);
  while (const std::size_t frames = reader.read(chunk)) {
    samples.insert(samples.end(), chunk.data(), chunk.data() + frames * channels);
  }
  std::ranges::replace_if(samples, [](float sample) { return !std::isfinite(sample); }, 0.0F);
  return samples;
}

}  // namespace

void render_whole_signal(const Job& job, Device device, SignalReader& reader,
                         SignalWriter& writer) {
  const std::int64_t prewarm = job.model.prewarm_frames;
  const std::int64_t channels = reader.format().channels;
  const std::vector<float> samples = read_all(reader, prewarm);
  const std::int64_t frames = std::ssize(samples) / channels;
  if (frames == prewarm) return;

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
  writer.write(cat(outputs, 1).narrow(0, prewarm, frames - prewarm).to_vector<float>());
}

}  // namespace taper::app
