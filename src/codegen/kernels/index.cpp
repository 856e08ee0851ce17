#include "base/element.hpp"
#include "base/shape_math.hpp"
#include "codegen/elements.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/walk.hpp"

// Scatters use no atomic arithmetic: each place has one writer, so every dtype works, the last
// value assigned stays, and sums repeat to the bit.
namespace taper::codegen {
namespace {

/// Values are summed in blocks ahead, so that a place that gets most of them keeps no thread long.
constexpr std::int64_t kBlock = 1024;

struct Scatter {
  ScatterOp op;
  const View& values;
  int axis;
  const View& indices;
  const View& target;
};

/// A view that a kernel reads or writes along one axis.
struct Along {
  Value load(Value start, Value i) const { return array.load(start + (i * step)); }
  Value index(Value start, Value i) const { return convert(Type::index, load(start, i)); }
  void store(Value start, Value i, Value value) const { array.store(start + (i * step), value); }

  Array array;
  Value step;
};

/// A thread for each line.
void scatter_in_turn(Context& context, const Scatter& s) {
  const Shape starts = without_axis(s.values.shape(), s.axis);
  Launch launch(context, "scatter_in_turn", s.values.shape().numel());
  launch.specialize(s.op);
  const Walk walk(launch, Space(starts, {s.values, s.indices, s.target}));
  const Along values{launch.input(s.values), launch.stride(s.values, s.axis)};
  const Along indices{launch.input(s.indices), launch.stride(s.indices, s.axis)};
  const Along target{launch.output(s.target), launch.stride(s.target, s.axis)};
  const Value length = launch.index(s.values.shape()[s.axis]);
  launch.run_threads(starts.numel(), [&](Value line) {
    const std::vector<Value> at = walk.offsets(line);
    loop(length, [&](Value i) {
      const Value place = indices.index(at[1], i);
      const Value value = values.load(at[0], i);
      target.store(at[2], place,
                   s.op == ScatterOp::add ? target.load(at[2], place) + value : value);
    });
  });
}

/// The sum of each whole block of the values in `sorted` order.
void sum_blocks(Context& context, const Scatter& s, const View& sorted, const View& sums) {
  const Shape& shape = sums.shape();
  Launch launch(context, "scatter_blocks", s.values.shape().numel());
  const Walk walk(launch, Space(shape, {held_on(s.values, s.axis), held_on(sorted, s.axis),
                                        counter_on(shape, s.axis)}));
  const Along values{launch.input(s.values), launch.stride(s.values, s.axis)};
  const Along order{launch.input(sorted), launch.stride(sorted, s.axis)};
  const Array output = launch.output(sums);
  launch.run_threads(shape.numel(), [&](Value thread) {
    const std::vector<Value> at = walk.offsets(thread);
    const Variable total(compute_type(sums.dtype), 0);
    loop(at[2] * kBlock, (at[2] + 1) * kBlock, 1,
         [&](Value i) { total.set(total + values.load(at[0], order.index(at[1], i))); });
    output.store(thread, total);
  });
}

/// A thread for each value. In `sorted` order, those bound for one place form a run. The last of a
/// run assigns, or the first adds it up, by way of `block_sums` if there are any.
void scatter_runs(Context& context, const Scatter& s, const View& sorted, const View* block_sums) {
  const Shape& shape = s.values.shape();
  const bool has_blocks = block_sums != nullptr;
  Launch launch(context, "scatter_runs", shape.numel());
  std::vector<View> views{s.values, s.indices, s.target, sorted};
  if (has_blocks) views.push_back(*block_sums);
  launch.specialize(s.op);
  std::vector<Along> operands;
  for (View& view : views) {
    const bool is_target = operands.size() == 2;
    operands.push_back(
        {is_target ? launch.output(view) : launch.input(view), launch.stride(view, s.axis)});
    view = held_on(view, s.axis);
  }
  views.push_back(counter_on(shape, s.axis));
  const Walk walk(launch, Space(shape, views));
  const Value length = launch.index(shape[s.axis]);
  launch.run_threads(shape.numel(), [&](Value thread) {
    const std::vector<Value> at = walk.offsets(thread);
    const auto source_of = [&](Value i) { return operands[3].index(at[3], i); };
    const auto value_of = [&](Value i) { return operands[0].load(at[0], source_of(i)); };
    const auto place_of = [&](Value i) { return operands[1].index(at[1], source_of(i)); };
    const Along& target = operands[2];
    const Value own = at.back();
    const Value place = place_of(own);
    const auto is_in_run = [&](Value i) {
      return (i >= 0) & (i < length) & (place_of(clamp(i, 0, length - 1)) == place);
    };
    if (s.op == ScatterOp::assign) {
      return when(!is_in_run(own + 1), [&] { target.store(at[2], place, value_of(own)); });
    }
    when(!is_in_run(own - 1), [&] {
      const Variable total(target.load(at[2], place));
      const Variable next(own);
      loop(length, [&](Value /*step*/) {
        const Value i = next;
        leave_loop_if(!is_in_run(i));
        const Variable term(value_of(i));
        next.set(i + 1);
        if (has_blocks) {
          when((divide(i, kBlock).remainder == 0) & is_in_run(i + (kBlock - 1)), [&] {
            term.set(operands[4].load(at[4], i / kBlock));
            next.set(i + kBlock);
          });
        }
        total.set(total + term);
      });
      target.store(at[2], place, total);
    });
  });
}

}  // namespace

void gather(Context& context, const View& source, int axis, const View& indices,
            const View& output) {
  Launch launch(context, "gather", output.shape().numel());
  const Walk walk(launch, Space(output.shape(), {held_on(source, axis), indices}));
  const Along from{launch.input(source), launch.stride(source, axis)};
  const Array places = launch.input(indices);
  const Array to = launch.output(output);
  launch.run_threads(output.shape().numel(), [&](Value i) {
    const std::vector<Value> at = walk.offsets(i);
    to.store(i, from.load(at[0], convert(Type::index, places.load(at[1]))));
  });
}

void scatter(Context& context, ScatterOp op, const View& values, int axis, const View& indices,
             const View& target) {
  const Scatter request{op, values, axis, indices, target};
  const std::int64_t length = values.shape()[axis];
  const std::int64_t lines = values.shape().numel() / length;
  const bool would_round_each_step = op == ScatterOp::add && is_half(values.dtype);
  if (!would_round_each_step && (length <= 32 || (length <= 4096 && lines >= 4096))) {
    return scatter_in_turn(context, request);
  }
  // Lines that share their indices share one sort.
  View distinct = indices;
  for (int other = 0; other < indices.shape().rank(); ++other) {
    if (other != axis && indices.strides()[other] == 0) distinct.layout.shape[other] = 1;
  }
  const Scratch order(context, DType::i32, distinct.shape());
  argsort(context, distinct, axis, false, order.view());
  View sorted = order.view();
  sorted.layout = broadcast_to(sorted.layout, indices.shape());
  if (op == ScatterOp::assign || length < 2 * kBlock) {
    return scatter_runs(context, request, sorted, nullptr);
  }
  Shape blocks = values.shape();
  blocks[axis] = length / kBlock;
  const Scratch sums(context, partial_dtype(values.dtype), blocks);
  sum_blocks(context, request, sorted, sums.view());
  scatter_runs(context, request, sorted, &sums.view());
}

}  // namespace taper::codegen
