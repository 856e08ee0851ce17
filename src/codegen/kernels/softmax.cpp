#include <cstdlib>

#include "codegen/elements.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/math.hpp"
#include "codegen/team.hpp"
#include "codegen/walk.hpp"

namespace taper::codegen {
namespace {

void softmax_lines(Context& context, const op::Softmax& softmax, int team_size, const View& input,
                   const View& output) {
  const Shape starts = without_axis(input.shape(), softmax.axis);
  Launch launch(context, "softmax", input.shape().numel());
  launch.specialize(softmax.log);
  const Walk walk(launch, Space(starts, {input, output}));
  const Array x = launch.input(input);
  const Array y = launch.output(output);
  const Value length = launch.index(input.shape()[softmax.axis]);
  const Value x_step = launch.stride(input, softmax.axis);
  const Value y_step = launch.stride(output, softmax.axis);
  Team::run(launch, team_size, starts.numel(), [&](const Team& team) {
    const Type type = compute_type(input.dtype);
    const std::vector<Value> at = walk.offsets(team.line());
    const auto entry = [&](Value i) { return x.load(at[0] + (i * x_step)); };
    // A NaN that max drops still reaches the sum.
    const Variable own(lowest(type));
    team.for_each(0, length, [&](Value i) { own.set(max(own, entry(i))); });
    const Value largest = team.combine({own}, [](const Team::Values& a, const Team::Values& b) {
      return Team::Values{max(a[0], b[0])};
    })[0];
    const Value total = team.sum(type, length, [&](Value i) { return exp(entry(i) - largest); });
    const Value scale = softmax.log ? log(total) : 1 / total;
    team.for_each(0, length, [&](Value i) {
      const Value shifted = as_computed(entry(i) - largest);
      y.store(at[1] + (i * y_step), softmax.log ? shifted - scale : exp(shifted) * scale);
    });
  });
}

}  // namespace

void run(Context& context, const op::Softmax& softmax, Views inputs, Views outputs) {
  const View& input = inputs[0];
  const std::int64_t length = input.shape()[softmax.axis];
  const Lines lines{input.shape().numel() / length, length,
                    std::abs(input.strides()[softmax.axis]) <= 1};
  choose_team(context, "softmax", input.dtype, lines, kMostStepsOnALine,
              [&](int size) { softmax_lines(context, softmax, size, input, outputs[0]); });
}

}  // namespace taper::codegen
