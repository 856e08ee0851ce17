#include <bit>
#include <utility>

#include "codegen/elements.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/walk.hpp"

// A merge sort in which every element finds its own place: in a short run by counting those that go
// before it, and in each merge by a binary search of the other run.
namespace taper::codegen {
namespace {

constexpr std::int64_t kFirstRun = 32;

/// Both contiguous, and of the input's shape.
struct Sorted {
  View keys;
  View positions;
};

/// An integer that ascends in the order wanted.
Value sort_key(Value x, bool descending) {
  Value key = x.type == Type::boolean ? convert(Type::i32, x) : x;
  if (is_real(x.type)) {
    const Value size = magnitude_of(x);
    key = select(is_nan(x), highest(size.type), select(bits_of(x) < 0, -size, size));
  }
  return descending ? -1 - key : key;
}

void sort_runs(Context& context, const View& input, int axis, bool descending, const Sorted& to) {
  const Shape& shape = input.shape();
  Launch launch(context, "sort_runs", shape.numel());
  launch.specialize(descending);
  const Walk walk(launch, Space(shape, {held_on(input, axis), counter_on(shape, axis)}));
  const Array values = launch.input(input);
  const Array keys = launch.output(to.keys);
  const Array positions = launch.output(to.positions);
  const Value length = launch.index(shape[axis]);
  const Value value_step = launch.stride(input, axis);
  const Value step = launch.stride(to.keys, axis);
  launch.run_threads(shape.numel(), [&](Value thread) {
    const std::vector<Value> at = walk.offsets(thread);
    const auto key_of = [&](Value i) {
      return sort_key(values.load(at[0] + (i * value_step)), descending);
    };
    const Value own = at[1];
    const Value key = key_of(own);
    const Value first = own / kFirstRun * kFirstRun;
    const Variable rank(first);
    loop(first, min(first + kFirstRun, length), 1, [&](Value i) {
      const Value other = key_of(i);
      rank.set(rank + convert(Type::index, select(i < own, other <= key, other < key)));
    });
    const Value place = thread + ((rank - own) * step);
    keys.store(place, key);
    positions.store(place, convert(Type::i32, own));
  });
}

void merge_runs(Context& context, const Sorted& from, int axis, std::int64_t run_length,
                const Sorted& to) {
  const Shape& shape = from.keys.shape();
  Launch launch(context, "merge_runs", shape.numel());
  const Array keys = launch.input(from.keys);
  const Array positions = launch.input(from.positions);
  const Array merged_keys = launch.output(to.keys);
  const Array merged_positions = launch.output(to.positions);
  const Value length = launch.index(shape[axis]);
  const Value step = launch.stride(from.keys, axis);
  const Value run = launch.index(run_length);
  const Value halvings = launch.index(std::bit_width(static_cast<std::uint64_t>(run_length)));
  launch.run_threads(shape.numel(), [&](Value thread) {
    const Value own = divide(thread / step, length).remainder;
    const Value line = thread - (own * step);
    const Value key = keys.load(thread);
    const Value first = own / run / 2 * run * 2;
    const Value middle = first + min(run, length - first);
    const Value is_left = own < middle;
    const Variable low(select(is_left, middle, first));
    const Variable high(select(is_left, middle + min(run, length - middle), middle));
    loop(halvings, [&](Value /*round*/) {
      leave_loop_if(low >= high);
      const Value probe = low + ((high - low) >> 1);
      const Value other = keys.load(line + (probe * step));
      const Value goes_before = select(is_left, other < key, other <= key);
      low.set(select(goes_before, probe + 1, low));
      high.set(select(goes_before, high, probe));
    });
    const Value place = thread + ((low - middle) * step);
    merged_keys.store(place, key);
    merged_positions.store(place, positions.load(thread));
  });
}

}  // namespace

void argsort(Context& context, const View& input, int axis, bool descending, const View& output) {
  const Shape& shape = input.shape();
  const DType key_dtype = size_of(input.dtype) == 8 ? DType::i64 : DType::i32;
  const Scratch keys(context, key_dtype, shape);
  Sorted current{keys.view(), output};
  if (shape[axis] <= kFirstRun) return sort_runs(context, input, axis, descending, current);

  const Scratch other_keys(context, key_dtype, shape);
  const Scratch other_positions(context, DType::i32, shape);
  Sorted other{other_keys.view(), other_positions.view()};
  // The last merge must land in the output.
  for (std::int64_t run = kFirstRun; run < shape[axis]; run *= 2) std::swap(current, other);
  sort_runs(context, input, axis, descending, current);
  for (std::int64_t run = kFirstRun; run < shape[axis]; run *= 2) {
    merge_runs(context, current, axis, run, other);
    std::swap(current, other);
  }
}

}  // namespace taper::codegen
