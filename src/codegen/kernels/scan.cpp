#include "base/shape_math.hpp"
#include "codegen/elements.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/walk.hpp"

// A thread runs along one stretch of a line. A line of several first gets the total of each, and a
// scan of those totals gives each stretch its start.
namespace taper::codegen {
namespace {

constexpr std::int64_t kStretch = 64;

enum class ScanStep : std::uint8_t { whole_lines, totals, from_totals };

/// `totals` is [stretches, lines].
void scan_stretches(Context& context, ReduceOp op, ScanStep step, const View& input, int axis,
                    const View& totals, const View& output) {
  const Shape starts = without_axis(input.shape(), axis);
  Launch launch(context, "scan", input.shape().numel());
  launch.specialize(op, step);
  const Walk walk(launch, Space(starts, {input, output}));
  const Array source = launch.input(input);
  const Array target = launch.output(step == ScanStep::totals ? totals : output);
  const Array earlier = step == ScanStep::from_totals ? launch.input(totals) : Array();
  const Value lines = launch.index(starts.numel());
  const Value length = launch.index(input.shape()[axis]);
  const Value source_step = launch.stride(input, axis);
  const Value target_step = launch.stride(output, axis);
  launch.run_threads(starts.numel() * ceil_div(input.shape()[axis], kStretch), [&](Value place) {
    const auto [stretch, line] = divide(place, lines);
    const std::vector<Value> offsets = walk.offsets(line);
    const Variable total(compute_type(input.dtype), op == ReduceOp::sum ? 0 : 1);
    if (step == ScanStep::from_totals) {
      when(stretch > 0, [&] { total.set(earlier.load(place - lines)); });
    }
    loop(stretch * kStretch, min((stretch + 1) * kStretch, length), 1, [&](Value i) {
      const Value next = source.load(offsets[0] + (i * source_step));
      total.set(op == ReduceOp::sum ? total + next : total * next);
      if (step != ScanStep::totals) target.store(offsets[1] + (i * target_step), total);
    });
    if (step == ScanStep::totals) target.store(place, total);
  });
}

}  // namespace

void scan(Context& context, ReduceOp op, const View& input, int axis, const View& output) {
  const std::int64_t length = input.shape()[axis];
  if (length <= kStretch) {
    return scan_stretches(context, op, ScanStep::whole_lines, input, axis, {}, output);
  }
  const Shape shape{ceil_div(length, kStretch), input.shape().numel() / length};
  const Scratch totals(context, partial_dtype(input.dtype), shape);
  const Scratch running(context, partial_dtype(input.dtype), shape);
  scan_stretches(context, op, ScanStep::totals, input, axis, totals.view(), output);
  scan(context, op, totals.view(), 0, running.view());
  scan_stretches(context, op, ScanStep::from_totals, input, axis, running.view(), output);
}

}  // namespace taper::codegen
