#pragma once

#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "graph/graph.hpp"
#include "kernels/stream/steps.hpp"
#include "stream/affine_form.hpp"

namespace taper::stream {

using kernels::stream::Activation;
using kernels::stream::Cell;
using kernels::stream::kInputSlot;
using kernels::stream::kOutputSlot;

/// The planner's middle form: fused operations on numbered signals, before any layout or dtype.
namespace operation {

struct Affine {
  AffineForm form;
  Activation activation = Activation::none;
  std::vector<double> slopes{};
};

struct Recurrent {
  Cell cell = Cell::lstm;
  std::vector<Weights> states;
  Weights input_weights, hidden_weights, input_bias, hidden_bias;
};

struct Map {
  graph::MapOp op = graph::MapOp::input;
};

struct Softmax {};

/// Several of these may fill one signal.
struct Copy {
  int first_channel = 0;
};

struct Hold {
  int period = 1;
};

}  // namespace operation

struct Operation {
  std::string name;  ///< Of the node that it came from.
  std::variant<operation::Affine, operation::Recurrent, operation::Map, operation::Softmax,
               operation::Copy, operation::Hold>
      action;
  std::vector<int> inputs;  ///< Every signal that it reads.
  int output = 0;
};

struct SignalInfo {
  int channels = 0;
  int history = 0;                 ///< How many frames back it is read.
  std::vector<double> constant{};  ///< Its every frame, if no operation writes it.
};

/// Signals kInputSlot and kOutputSlot are the caller's. The first operation copies the one and the
/// last fills the other. A program points into its graph's constants.
struct Program {
  std::vector<SignalInfo> signals;
  std::vector<Operation> operations;
  std::deque<std::vector<double>> folded_constants;

  const SignalInfo& signal(int id) const { return signals[static_cast<std::size_t>(id)]; }
};

/// Folds constants, fuses and drops dead nodes. Throws, by node name, what cannot stream.
Program lower(const graph::Graph& graph);

}  // namespace taper::stream
