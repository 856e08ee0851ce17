#pragma once

#include <string>
#include <string_view>

#include "taper/stream.hpp"
#include "tests/support/samples.hpp"

// Small model files, written out by the tests.
namespace taper::test {

std::string json_list(const Samples& values);

/// `text` with the first `from` replaced; throws if there is none.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// `extra` is more top-level members, each followed by a comma.
std::string nam_file(std::string_view architecture, std::string_view config, const Samples& weights,
                     std::string_view extra = "");
std::string keras_file(int inputs, std::string_view layers, std::string_view extra = "");

/// A valid file of each kind, which uses most of its keys.
std::string small_guitarml();
std::string small_keras();
std::string small_wavenet();
std::string small_container();

stream::Model load_f64(std::string_view content, double size = 1);

double sigmoid(double x);

}  // namespace taper::test
