#include "stream/program_builder.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "stream/limits.hpp"

namespace taper::stream {

ProgramBuilder::ProgramBuilder(int input_channels, int output_channels) {
  program_.signals = {{.channels = input_channels}, {.channels = output_channels}};
}

std::span<const double> ProgramBuilder::keep(std::vector<double> values) {
  count_weights(std::ssize(values));
  return program_.folded_constants.emplace_back(std::move(values));
}

void ProgramBuilder::count_weights(std::int64_t count) {
  weights_ += count;
  if (weights_ > kMaxWeights) {
    fail("the model is too large to stream: the limit is ", kMaxWeights, " multiply-adds a frame");
  }
}

int ProgramBuilder::add_signal(int channels) {
  program_.signals.push_back({.channels = channels});
  return static_cast<int>(program_.signals.size()) - 1;
}

void ProgramBuilder::write(Action action, std::vector<int> inputs, int output) {
  if (const auto* layer = std::get_if<operation::Recurrent>(&action)) {
    count_weights(layer->input_weights.shape.numel() + layer->hidden_weights.shape.numel());
  }
  program_.operations.push_back({name_, std::move(action), std::move(inputs), output});
}

int ProgramBuilder::compute(Action action, std::vector<int> inputs, int channels) {
  const int output = add_signal(channels);
  write(std::move(action), std::move(inputs), output);
  return output;
}

int ProgramBuilder::compute(operation::Affine affine) {
  count_weights(affine.form.weight_count());
  std::vector<int> inputs;
  const auto note_reads = [&](const auto& terms) {
    for (const auto& term : terms) {
      int& history = program_.signals[static_cast<std::size_t>(term.source.signal)].history;
      history = std::max(history, static_cast<int>(term.delay));
      if (std::ranges::count(inputs, term.source.signal) == 0) inputs.push_back(term.source.signal);
    }
  };
  note_reads(affine.form.products);
  note_reads(affine.form.diagonals);
  const int rows = affine.form.rows();
  return compute(std::move(affine), std::move(inputs), rows);
}

Source ProgramBuilder::source_of(AffineForm form) {
  if (const auto view = form.as_view()) return *view;
  return {.signal = compute({.form = std::move(form)})};
}

int ProgramBuilder::signal_of(AffineForm form) {
  const auto view = form.as_view();
  if (view && channels(view->signal) == form.rows()) return view->signal;
  if (form.products.empty() && form.diagonals.empty()) {
    count_weights(form.rows());
    const int signal = add_signal(form.rows());
    program_.signals.back().constant = std::move(form.bias);
    return signal;
  }
  return compute({.form = std::move(form)});
}

Program ProgramBuilder::finish(int result) && {
  write(operation::Copy{}, {result}, kOutputSlot);
  return std::move(program_);
}

}  // namespace taper::stream
