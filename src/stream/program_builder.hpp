#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "stream/program.hpp"

namespace taper::stream {

/// Appends operations to a Program, and refuses what passes a limit.
class ProgramBuilder {
 public:
  using Action = decltype(Operation::action);

  ProgramBuilder(int input_channels, int output_channels);

  /// Names the operations that follow.
  void set_name(std::string name) { name_ = std::move(name); }
  int channels(int signal) const { return program_.signal(signal).channels; }
  std::span<const double> keep(std::vector<double> values);

  int add_signal(int channels);
  /// Writes to a signal that exists.
  void write(Action action, std::vector<int> inputs, int output);
  /// These return a new signal.
  int compute(Action action, std::vector<int> inputs, int channels);
  int compute(operation::Affine affine);

  /// Where the form's values are, computing them unless it is a view.
  Source source_of(AffineForm form);
  /// The same, as all the channels of one signal.
  int signal_of(AffineForm form);

  Program finish(int result) &&;

 private:
  void count_weights(std::int64_t count);

  Program program_;
  std::string name_;
  std::int64_t weights_ = 0;
};

}  // namespace taper::stream
