#include <algorithm>
#include <optional>
#include <utility>

#include "base/fail.hpp"
#include "kernels/stream/plain.hpp"
#include "stream/limits.hpp"
#include "stream/program_builder.hpp"

namespace taper::stream {
namespace {

using graph::MapOp;
using graph::Node;
using graph::ValueId;

// A sum keeps all its operands alive until it runs, so a long one is computed in parts.
constexpr int kMaxAddends = 8;

/// What is known of one of the graph's values.
struct Known {
  int uses = 0;  ///< By the live nodes that have not yet taken it.
  /// The channels that its users need, each Narrow counting only its own.
  std::int64_t channels_used = 0;
  std::optional<std::span<const double>> constant;
  AffineForm form;
};

int checked_channels(const Shape& shape) {
  if (shape.rank() != 2 || shape[0] != 1 || shape[1] == 0) {
    fail("cannot stream: expected one frame of channels, [1, channels], got ", shape);
  }
  if (shape[1] > kMaxChannels) fail(shape[1], " channels are over the limit of ", kMaxChannels);
  return static_cast<int>(shape[1]);
}

void check_reach(std::int64_t taps, std::int64_t dilation, std::int64_t stride) {
  if (taps > 1 && dilation > kMaxDelay / (taps - 1)) {
    fail(taps, " taps at dilation ", dilation, " are over the limit of ", kMaxDelay, " frames");
  }
  if (stride > kMaxDelay) fail("a stride of ", stride, " is over the limit of ", kMaxDelay);
}

std::optional<Activation> activation_of(MapOp op) {
  if (op == MapOp::relu) return Activation::relu;
  if (op == MapOp::leaky_relu) return Activation::leaky_relu;
  if (op == MapOp::tanh) return Activation::tanh;
  if (op == MapOp::sigmoid) return Activation::sigmoid;
  return std::nullopt;
}

/// Walks the nodes in order, holding each signal as an AffineForm for as long as it can.
class Lowering {
 public:
  Lowering(const graph::Graph& graph, int input_channels, int output_channels)
      : graph_(graph), known_(graph.values().size()), builder_(input_channels, output_channels) {}

  Program run() && {
    const std::vector<const Node*> live = find_live_nodes();
    const ValueId input = graph_.inputs()[0];
    builder_.set_name("input");
    known(input).form = whole(builder_.compute(operation::Copy{}, {kInputSlot}, channels(input)));
    std::string name = "output";
    try {
      for (const Node* node : live) {
        builder_.set_name(name = node->name);
        lower_node(*node);
      }
      const ValueId output = graph_.outputs()[0];
      const int result = builder_.signal_of(take(output));
      return std::move(builder_).finish(result);
    } catch (const Error& error) {
      fail(name, ": ", error.what());
    }
  }

 private:
  Known& known(ValueId id) { return known_[static_cast<std::size_t>(id)]; }
  const Shape& shape(ValueId id) const { return graph_.value(id).type.shape; }
  int channels(ValueId id) const { return checked_channels(shape(id)); }
  AffineForm whole(int signal) const {
    return AffineForm::view({.signal = signal}, builder_.channels(signal));
  }

  std::vector<const Node*> find_live_nodes() {
    const auto use = [&](ValueId id, const graph::Narrow* narrow) {
      ++known(id).uses;
      known(id).channels_used += narrow != nullptr ? narrow->length : shape(id).numel();
    };
    use(graph_.outputs()[0], nullptr);
    std::vector<const Node*> live;
    for (std::size_t i = graph_.nodes().size(); i-- > 0;) {
      const Node& node = graph_.nodes()[i];
      if (std::ranges::none_of(node.outputs, [&](ValueId id) { return known(id).uses > 0; }))
        continue;
      for (const ValueId id : node.inputs) use(id, std::get_if<graph::Narrow>(&node.action));
      live.push_back(&node);
    }
    std::ranges::reverse(live);
    return live;
  }

  bool is_constant(ValueId id) { return graph_.value(id).constant || known(id).constant; }

  Weights weights(ValueId id) {
    if (!is_constant(id)) fail("cannot stream: weights and initial states must be constants");
    auto& values = known(id).constant;
    if (!values) {
      const Array& array = *graph_.value(id).constant;
      values = array.dtype == DType::f64
                   ? std::span(reinterpret_cast<const double*>(array.bytes.data()),
                               array.bytes.size() / sizeof(double))
                   : builder_.keep(array.to_vector<double>());
    }
    return {shape(id), *values};
  }

  /// A constant's values, repeated until there are `count`.
  std::vector<double> repeated(ValueId id, std::int64_t count) {
    const std::span<const double> values = weights(id).values;
    std::vector<double> result(static_cast<std::size_t>(count));
    for (std::size_t i = 0; i < result.size(); ++i) result[i] = values[i % values.size()];
    return result;
  }

  /// Spends one use of a value, broadcast to `rows` channels.
  AffineForm take(ValueId id, int rows) {
    if (is_constant(id)) return AffineForm::constant(repeated(id, rows));
    Known& value = known(id);
    AffineForm form = --value.uses == 0 ? std::move(value.form) : value.form;
    if (form.rows() == rows) return form;
    return AffineForm::broadcast(builder_.source_of(std::move(form)), rows);
  }
  AffineForm take(ValueId id) { return take(id, channels(id)); }

  void lower_node(const Node& node) {
    const ValueId result = node.outputs[0];
    if (const auto* op = std::get_if<MapOp>(&node.action)) {
      if (!kernels::stream::can_map(*op)) fail("cannot stream ", graph::name(*op));
      if (std::ranges::all_of(node.inputs, [&](ValueId id) { return is_constant(id); })) {
        return fold(node, *op);
      }
    }
    for (const ValueId id : std::span(node.outputs).subspan(1)) {
      if (known(id).uses > 0) fail("cannot stream: only its first result is a signal");
    }
    const int rows = channels(result);
    AffineForm form =
        std::visit([&](const auto& action) { return form_of(action, node, rows); }, node.action);
    // Work that two users need is done once.
    if (known(result).channels_used > rows) {
      form = AffineForm::view(builder_.source_of(std::move(form)), rows);
    }
    known(result).form = std::move(form);
  }

  void fold(const Node& node, MapOp op) {
    const Shape& result = shape(node.outputs[0]);
    for (const ValueId id : node.inputs) {
      if (shape(id).numel() != 1 && shape(id).numel() != result.numel()) {
        fail("cannot stream: a constant of ", shape(id), " is not broadcast to ", result);
      }
    }
    std::vector<double> values = repeated(node.inputs.front(), result.numel());
    std::ranges::transform(values, repeated(node.inputs.back(), result.numel()), values.begin(),
                           [op](double x, double y) { return kernels::stream::apply(op, x, y); });
    known(node.outputs[0]).constant = builder_.keep(std::move(values));
  }

  AffineForm scaled(ValueId id, const std::vector<double>& factors) {
    AffineForm form = take(id, static_cast<int>(factors.size()));
    form.scale(factors);
    return form;
  }

  AffineForm sum(AffineForm left, AffineForm right) {
    if (left.addends < right.addends) std::swap(left, right);
    if (left.addends + right.addends > kMaxAddends)
      left = whole(builder_.signal_of(std::move(left)));
    left.add(std::move(right));
    return left;
  }

  AffineForm form_of(MapOp op, const Node& node, int rows) {
    const ValueId left = node.inputs.front();
    const ValueId right = node.inputs.back();
    const auto negated = [&](ValueId id) {
      return scaled(id, std::vector<double>(static_cast<std::size_t>(rows), -1));
    };
    if (op == MapOp::neg) return negated(left);
    if (op == MapOp::add || op == MapOp::sub) {
      AffineForm first = take(left, rows);
      return sum(std::move(first), op == MapOp::add ? take(right, rows) : negated(right));
    }
    if (op == MapOp::mul && is_constant(left)) return scaled(right, repeated(left, rows));
    if (op == MapOp::mul && is_constant(right)) return scaled(left, repeated(right, rows));
    if (op == MapOp::div && is_constant(right)) {
      std::vector<double> factors = repeated(right, rows);
      for (double& factor : factors) factor = 1 / factor;
      return scaled(left, factors);
    }

    AffineForm form = take(left, rows);
    const bool is_unary = arity(op) == 1;
    const auto view = form.as_view();
    const bool is_computed = view && builder_.channels(view->signal) == rows;
    if (activation_of(op) && (is_unary || is_constant(right)) && !is_computed) {
      return whole(builder_.compute({std::move(form), *activation_of(op),
                                     is_unary ? std::vector<double>() : repeated(right, rows)}));
    }
    std::vector<int> inputs{builder_.signal_of(std::move(form))};
    if (!is_unary) inputs.push_back(builder_.signal_of(take(right, rows)));
    return whole(builder_.compute(operation::Map{op}, std::move(inputs), rows));
  }

  AffineForm form_of(const graph::Narrow& narrow, const Node& node, int rows) {
    const ValueId input = node.inputs[0];
    const auto start = static_cast<int>(narrow.start);
    if (narrow.axis != 1) fail("cannot stream: narrow works only on channels, axis 1");
    if (is_constant(input)) return take(input).narrowed(start, rows);
    --known(input).uses;
    return known(input).form.narrowed(start, rows);
  }

  AffineForm form_of(const graph::Concat& concat, const Node& node, int rows) {
    if (concat.axis != 1) fail("cannot stream: cat works only on channels, axis 1");
    const int joined = builder_.add_signal(rows);
    int first_channel = 0;
    for (const ValueId id : node.inputs) {
      builder_.write(operation::Copy{first_channel}, {builder_.signal_of(take(id))}, joined);
      first_channel += channels(id);
    }
    return whole(joined);
  }

  AffineForm with_bias(AffineForm form, const Node& node) {
    if (node.inputs.size() == 3) form.bias = repeated(node.inputs[2], form.rows());
    return form;
  }

  AffineForm form_of(const graph::CausalConv1d& conv, const Node& node, int rows) {
    const Weights kernel = weights(node.inputs[1]);
    if (kernel.shape.rank() == 3) check_reach(kernel.shape[2], conv.dilation, conv.stride);
    const Source source = builder_.source_of(take(node.inputs[0]));
    AffineForm form = with_bias(AffineForm::conv1d(source, kernel, conv), node);
    if (conv.stride == 1) return form;
    return whole(builder_.compute(operation::Hold{static_cast<int>(conv.stride)},
                                  {builder_.signal_of(std::move(form))}, rows));
  }

  AffineForm form_of(const graph::CausalConv2d& conv, const Node& node, int /*rows*/) {
    const Weights kernel = weights(node.inputs[1]);
    check_reach(kernel.shape[2], conv.dilation, 1);
    const Source source = builder_.source_of(take(node.inputs[0]));
    return with_bias(AffineForm::conv2d(source, channels(node.inputs[0]), kernel, conv), node);
  }

  AffineForm recurrent(Cell cell, const Node& node, int rows) {
    std::vector<Weights> states;
    for (const ValueId id : std::span(node.inputs).subspan(1, node.inputs.size() - 5)) {
      states.push_back(weights(id));
    }
    const auto last = std::span(node.inputs).last<4>();
    operation::Recurrent layer{cell,
                               std::move(states),
                               weights(last[0]),
                               weights(last[1]),
                               weights(last[2]),
                               weights(last[3])};
    return whole(
        builder_.compute(std::move(layer), {builder_.signal_of(take(node.inputs[0]))}, rows));
  }

  AffineForm form_of(const op::Composite& composite, const Node& node, int rows) {
    if (std::holds_alternative<op::Linear>(composite)) {
      return form_of(graph::CausalConv1d{}, node, rows);
    }
    if (std::holds_alternative<op::Lstm>(composite)) return recurrent(Cell::lstm, node, rows);
    if (std::holds_alternative<op::Gru>(composite)) return recurrent(Cell::gru, node, rows);
    const auto* softmax = std::get_if<op::Softmax>(&composite);
    if (softmax == nullptr) fail("cannot stream ", graph::name(composite));
    if (softmax->axis != 1) fail("cannot stream: softmax works only on channels, axis 1");
    if (softmax->log) fail("cannot stream log_softmax");
    const int input = builder_.signal_of(take(node.inputs[0]));
    return whole(builder_.compute(operation::Softmax{}, {input}, rows));
  }

  const graph::Graph& graph_;
  std::vector<Known> known_;
  ProgramBuilder builder_;
};

}  // namespace

Program lower(const graph::Graph& graph) {
  if (graph.inputs().size() != 1 || graph.outputs().size() != 1) {
    fail("cannot stream a graph of ", graph.inputs().size(), " inputs and ", graph.outputs().size(),
         " outputs: join them as the channels of one");
  }
  const auto channels = [&](ValueId id) { return checked_channels(graph.value(id).type.shape); };
  return Lowering(graph, channels(graph.inputs()[0]), channels(graph.outputs()[0])).run();
}

}  // namespace taper::stream
