#include "codegen/elements.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/kernels/window.hpp"

namespace taper::codegen {

void run(Context& context, const op::MaxPool2d& pool, Views inputs, Views outputs) {
  const Shape& shape = outputs[0].shape();
  Launch launch(context, "max_pool2d", shape.numel());
  const Images x(launch, inputs[0]);
  const Sliding window(launch, pool.window);
  const Array values = launch.output(outputs[0]);
  const Array indices = pool.with_indices ? launch.output(outputs[1]) : Array();
  const Value plane_size = launch.index(shape[2] * shape[3]);
  const Value width = launch.index(shape[3]);
  launch.run_threads(shape.numel(), [&](Value place) {
    const Division plane = divide(place, plane_size);
    const Division image = divide(plane.quotient, x.size(1));
    const Point position = point_at(plane.remainder, width);
    const Variable best(lowest(compute_type(values.dtype)));
    const Variable winner(Type::index, -1);
    loop(window.kernel[0], [&](Value row) {
      loop(window.kernel[1], [&](Value column) {
        const Point point = window.under(position, {row, column});
        when(x.contains(point), [&] {
          const Value value = x.at(image.quotient, image.remainder, point);
          const Value wins = (winner < 0) | is_nan(value) | displaces(true, value, best);
          best.set(select(wins, value, best));
          winner.set(select(wins, (point[0] * x.size(3)) + point[1], winner));
        });
      });
    });
    values.store(place, best);
    if (pool.with_indices) indices.store(place, convert(Type::i32, max(winner, 0)));
  });
}

}  // namespace taper::codegen
