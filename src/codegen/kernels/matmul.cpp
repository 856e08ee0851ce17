#include <cstdlib>

#include "codegen/kernels/product.hpp"
#include "codegen/walk.hpp"

namespace taper::codegen {
namespace {

bool is_nearer(const View& view, int axis, int other) {
  return std::abs(view.strides()[axis]) <= std::abs(view.strides()[other]);
}

Line strided_line(const Array& array, Value start, Value step) {
  return [=](Value depth) { return array.load(start + (depth * step)); };
}

}  // namespace

void matmul(Context& context, const View& left, const View& right, const Epilogue& epilogue,
            const View& output) {
  const int last = output.shape().rank() - 1;
  const Shape batches = without_axis(without_axis(output.shape(), last), last - 1);
  const Product product{.name = "matmul",
                        .batches = batches.numel(),
                        .rows = output.shape()[last - 1],
                        .columns = output.shape()[last],
                        .depth = left.shape()[last],
                        .left_is_deep = is_nearer(left, last, last - 1),
                        .right_is_deep = is_nearer(right, last - 1, last)};
  const auto bind = [&](Launch& launch) {
    const auto lines_of = [&](const View& view, int across, int along) {
      const Walk walk(launch, Space(batches, {view}));
      const Array array = launch.input(view);
      const Value line_step = launch.stride(view, across);
      const Value step = launch.stride(view, along);
      return [=](Value batch, Value line) {
        return strided_line(array, walk.offsets(batch)[0] + (line * line_step), step);
      };
    };
    return Factors{lines_of(left, last - 1, last), lines_of(right, last, last - 1)};
  };
  multiply(context, product, bind, epilogue, output);
}

void run(Context& context, const op::Linear& /*linear*/, Views inputs, const Epilogue& epilogue,
         const View& output) {
  const View& x = inputs[0];
  const View& weight = inputs[1];
  const int last = x.shape().rank() - 1;
  const Shape rows = without_axis(x.shape(), last);
  const Product product{.name = "linear",
                        .batches = 1,
                        .rows = rows.numel(),
                        .columns = weight.shape()[0],
                        .depth = weight.shape()[1],
                        .left_is_deep = last == 0 || is_nearer(x, last, last - 1),
                        .right_is_deep = is_nearer(weight, 1, 0),
                        .bias = bias_along(inputs, last, output)};
  const auto bind = [&](Launch& launch) {
    const auto lines_of = [&](const View& view, int along) {
      const Walk walk(launch, Space(without_axis(view.shape(), along), {view}));
      const Array array = launch.input(view);
      const Value step = launch.stride(view, along);
      return [=](Value /*batch*/, Value line) {
        return strided_line(array, walk.offsets(line)[0], step);
      };
    };
    return Factors{lines_of(x, last), lines_of(weight, 1)};
  };
  multiply(context, product, bind, epilogue, output);
}

}  // namespace taper::codegen
