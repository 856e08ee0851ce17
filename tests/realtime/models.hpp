#pragma once

#include <cstddef>
#include <vector>

#include "taper/stream.hpp"
#include "tests/support/samples.hpp"

// Models whose output is easy to foresee, and a way to play them.
namespace taper::test {

/// Each channel times `factor`.
stream::Model gain(double factor, const stream::ModelOptions& options = {}, int channels = 1);
/// The sum of the audio and all the knobs.
stream::Model sum_with_knobs(int knobs, const stream::ModelOptions& options = {});
stream::Model pure_delay(int frames, const stream::ModelOptions& options = {});
/// An LSTM, a GRU and a dense layer with seeded weights. It asks for a prewarm.
stream::Model amplifier(const stream::ModelOptions& options = {}, int knobs = 0);

/// Frames of `channels` values, in and out, in blocks of these lengths in turn.
Samples play(stream::Processor& processor, const Samples& input,
             const std::vector<std::size_t>& blocks = {4096}, std::size_t channels = 1);

/// Noise with nothing above `top` Hz, made by soxr. It starts and ends with silence.
Samples band_limited_noise(double top, double rate);
/// By soxr at its best quality, with no delay.
Samples soxr_converted(const Samples& input, double from_rate, double to_rate);

}  // namespace taper::test
