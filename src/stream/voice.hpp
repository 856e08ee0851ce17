#pragma once

#include <cstddef>
#include <memory>
#include <tuple>

#include "stream/engine.hpp"
#include "stream/knobs.hpp"
#include "taper/stream.hpp"

namespace taper::stream {

/// For each type of sample, an engine or null.
using Engines = std::tuple<Engine<float>*, Engine<double>*>;

/// One model at the host's rate: an engine, and what stands between it and the host's frames,
/// which is resampling, knobs and casts. The caller flushes denormals.
class Voice {
 public:
  /// Prewarms if the options say so. `knobs` must outlive the voice.
  static std::unique_ptr<Voice> make(const Model& model, const ProcessorOptions& options,
                                     const KnobTargets& knobs);
  virtual ~Voice() = default;

  /// Takes what Engine::process takes, but without the knobs.
  virtual void process(const float* input, float* output, std::size_t frames) noexcept = 0;
  virtual void process(const double* input, double* output, std::size_t frames) noexcept = 0;
  virtual void reset() noexcept = 0;
  virtual int latency() const noexcept = 0;
  /// The engine, if nothing stands between, so that it may be called in place of `process`.
  virtual Engines bare_engine() noexcept = 0;

  /// Links the voices that wait to be freed.
  Voice* next_retired = nullptr;
};

}  // namespace taper::stream
