#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <vector>

#include "taper/stream.hpp"

namespace taper::test {

using Samples = std::vector<double>;

/// Seeded and uniform in [-1, 1], in steps that f32 and JSON text hold exactly.
Samples noise(std::size_t count, unsigned seed = 1);

/// Interleaved frames through a new processor with no prewarm, in the model's dtype.
Samples processed(const stream::Model& model, const Samples& input, std::size_t block = 17);

/// Fails for different lengths, for no values at all, and for NaN.
testing::AssertionResult all_near(const Samples& actual, const Samples& expected, double tolerance);

/// Compares a published model's output for expected/input.npy with expected/NAME.npy.
testing::AssertionResult matches_published_output(const Samples& output, const std::string& name);

}  // namespace taper::test
