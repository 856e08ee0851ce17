#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "formats/model_file.hpp"

namespace taper::formats {

class Network;

/// A value of a Network that changes from frame to frame.
struct Signal {
  Network* network = nullptr;
  graph::ValueId id = 0;
  std::int64_t channels = 0;
  /// How many frames back the convolutions on its longest path from the input reach.
  std::int64_t reach = 0;
  /// A recurrent layer lies on one of those paths.
  bool recurrent = false;
};

/// A streaming model being written, by the functions of layers.hpp. It enforces limits.hpp.
class Network {
 public:
  Network() = default;
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  Signal input(std::int64_t channels);

  /// Runs `body`, whose nodes, errors and parameters go by `name`. Layers do not nest.
  Signal layer(std::string name, FunctionRef<Signal()> body);

  /// A trained array, of any dtype; its values must be finite in f32.
  graph::ValueId parameter(Array array);
  /// The same for an array that does not count as parameters.
  graph::ValueId constant(Array array);
  /// For parameters that reach the graph only through the constants computed from them.
  void count_parameters(std::int64_t count) { model_.parameters += count; }

  /// A node whose operands are `signals`, then `constants`; returns its first result.
  Signal apply(const graph::Action& action, const std::vector<Signal>& signals,
               const std::vector<graph::ValueId>& constants = {});

  /// Sets the graph and what follows from it; the rest is for the caller to fill in.
  ModelFile finish(const Signal& output) const;

 private:
  Signal checked(Signal signal);
  std::int64_t frames_kept(const graph::Node& node) const;

  ModelFile model_;
  std::string layer_name_;
  std::int64_t weights_ = 0;
  std::int64_t channels_ = 0;
  std::int64_t history_ = 0;
};

/// How much silence settles a signal: its reach, and half a second more if it is recurrent.
std::int64_t settling_frames(const Signal& signal, double sample_rate);

}  // namespace taper::formats
