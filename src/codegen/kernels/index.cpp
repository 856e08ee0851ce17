#include "base/element.hpp"
#include "base/shape_math.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/walk.hpp"

// Scatters use no atomic arithmetic: each place has one writer, so every dtype works, the last
// value assigned stays, and sums repeat to the bit.
namespace taper::codegen {
namespace {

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

/// A thread for each value. In `sorted` order, those bound for one place are neighbours.
void scatter_runs(Context& context, const Scatter& s, const View& sorted) {
  const Shape& shape = s.values.shape();
  Launch launch(context, "scatter_runs", shape.numel());
  launch.specialize(s.op);
  const Walk walk(launch, Space(shape, {held_on(s.values, s.axis), held_on(s.indices, s.axis),
                                        held_on(s.target, s.axis), held_on(sorted, s.axis),
                                        counter_on(shape, s.axis)}));
  const Along values{launch.input(s.values), launch.stride(s.values, s.axis)};
  const Along indices{launch.input(s.indices), launch.stride(s.indices, s.axis)};
  const Along target{launch.output(s.target), launch.stride(s.target, s.axis)};
  const Along order{launch.input(sorted), launch.stride(sorted, s.axis)};
  const Value length = launch.index(shape[s.axis]);
  launch.run_threads(shape.numel(), [&](Value thread) {
    const std::vector<Value> at = walk.offsets(thread);
    const auto place_of = [&](Value i) { return indices.index(at[1], order.index(at[3], i)); };
    const auto value_of = [&](Value i) { return values.load(at[0], order.index(at[3], i)); };
    const Value own = at[4];
    const Value place = place_of(own);
    if (s.op == ScatterOp::assign) {
      const Value next = min(own + 1, length - 1);
      when((next == own) | (place_of(next) != place),
           [&] { target.store(at[2], place, value_of(own)); });
      return;
    }
    when((own == 0) | (place_of(max(own - 1, 0)) != place), [&] {
      const Variable total(target.load(at[2], place));
      loop(own, length, 1, [&](Value i) {
        leave_loop_if(place_of(i) != place);
        total.set(total + value_of(i));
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
  scatter_runs(context, request, sorted);
}

}  // namespace taper::codegen
