#pragma once

#include <string>
#include <string_view>

#include "formats/json.hpp"
#include "formats/nam/weights.hpp"

namespace taper::formats::nam {

/// A model of the file, or one nested in it, while it is being read.
struct Source {
  Signal layer(std::string_view name, FunctionRef<Signal()> body) const {
    return input.network->layer(text(prefix, name), body);
  }

  Json config;
  Weights weights;
  Signal input;
  std::string prefix;  ///< Of its layers' names.
};

Signal read_linear(Source& source);
Signal read_lstm(Source& source);
Signal read_convnet(Source& source);

/// `size` is ReadOptions::size.
Signal read_wavenet(Source& source, const Signal& condition, double size);
bool is_slimmable_wavenet(const Json& config);

}  // namespace taper::formats::nam
