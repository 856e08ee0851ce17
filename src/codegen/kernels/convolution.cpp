#include "codegen/kernels/product.hpp"
#include "codegen/kernels/window.hpp"

// Each convolution is a product whose patches are gathered as they are read.
namespace taper::codegen {
namespace {

/// An index over [planes, height, width].
struct InPlanes {
  Value plane;
  Point point;
};

InPlanes in_planes(Value index, Value height, Value width) {
  const auto [line, x] = divide(index, width);
  const auto [plane, y] = divide(line, height);
  return {plane, {y, x}};
}

InPlanes tap_at(Value index, const Sliding& window) {
  return in_planes(index, window.kernel[0], window.kernel[1]);
}

std::int64_t plane_of(const View& view) { return view.shape()[2] * view.shape()[3]; }

}  // namespace

// A batch is one group of one image.
void run(Context& context, const op::Conv2d& conv, Views inputs, const Epilogue& epilogue,
         const View& output) {
  const Product product{.name = "conv2d",
                        .batches = output.shape()[0] * conv.groups,
                        .rows = output.shape()[1] / conv.groups,
                        .columns = plane_of(output),
                        .depth = inputs[1].shape()[1] * plane_of(inputs[1]),
                        .left_is_deep = true,
                        .right_is_deep = false,
                        .bias = bias_along(inputs, 1, output)};
  const auto bind = [&](Launch& launch) {
    const Images x(launch, inputs[0]);
    const Images weight(launch, inputs[1]);
    const Sliding window(launch, conv.window);
    const Value groups = launch.index(conv.groups);
    const Value filters = launch.index(product.rows);
    const Value width = launch.index(output.shape()[3]);
    const auto filter = [=](Value batch, Value row) -> Line {
      const Value own = (divide(batch, groups).remainder * filters) + row;
      return [=](Value depth) {
        const InPlanes tap = tap_at(depth, window);
        return weight.at(own, tap.plane, tap.point);
      };
    };
    const auto patch = [=](Value batch, Value column) -> Line {
      const Division image = divide(batch, groups);
      const Value first_channel = image.remainder * weight.size(1);
      const Point position = point_at(column, width);
      return [=](Value depth) {
        const InPlanes tap = tap_at(depth, window);
        const Point point = window.under(position, tap.point);
        return x.at_or_zero(x.contains(point), image.quotient, first_channel + tap.plane, point);
      };
    };
    return Factors{filter, patch};
  };
  multiply(context, product, bind, epilogue, output);
}

void run(Context& context, const op::ConvTranspose2d& conv, Views inputs, const Epilogue& epilogue,
         const View& output) {
  const std::int64_t filter_count = inputs[1].shape()[0] / conv.groups;
  const Product product{.name = "conv_transpose2d",
                        .batches = output.shape()[0] * conv.groups,
                        .rows = inputs[1].shape()[1],
                        .columns = plane_of(output),
                        .depth = filter_count * plane_of(inputs[1]),
                        .left_is_deep = true,
                        .right_is_deep = false,
                        .bias = bias_along(inputs, 1, output)};
  const auto bind = [&](Launch& launch) {
    const Images x(launch, inputs[0]);
    const Images weight(launch, inputs[1]);
    const Sliding window(launch, conv.window);
    const Value groups = launch.index(conv.groups);
    const Value filters = launch.index(filter_count);
    const Value width = launch.index(output.shape()[3]);
    const auto channel = [=](Value batch, Value row) -> Line {
      const Value first_filter = divide(batch, groups).remainder * filters;
      return [=](Value depth) {
        const InPlanes tap = tap_at(depth, window);
        return weight.at(first_filter + tap.plane, row, tap.point);
      };
    };
    const auto sources = [=](Value batch, Value column) -> Line {
      const Division image = divide(batch, groups);
      const Point point = point_at(column, width);
      return [=](Value depth) {
        // The position at which this tap lies over the point, if there is one.
        const InPlanes tap = tap_at(depth, window);
        Point position;
        for (int i = 0; i < 2; ++i) {
          const Value distance = point[i] + window.padding[i] - (tap.point[i] * window.dilation[i]);
          const Value strides = max(distance, 0) / window.stride[i];
          position[i] = select(strides * window.stride[i] == distance, strides, -1);
        }
        return x.at_or_zero(x.contains(position), image.quotient,
                            (image.remainder * filters) + tap.plane, position);
      };
    };
    return Factors{channel, sources};
  };
  multiply(context, product, bind, epilogue, output);
}

// A batch is one group, and the depth runs over every position in every image.
void run(Context& context, const op::Conv2dWeightGradient& conv, Views inputs,
         const Epilogue& epilogue, const View& output) {
  const Product product{.name = "conv2d_weight_gradient",
                        .batches = conv.groups,
                        .rows = output.shape()[0] / conv.groups,
                        .columns = output.shape()[1] * plane_of(output),
                        .depth = inputs[1].shape()[0] * plane_of(inputs[1]),
                        .left_is_deep = true,
                        .right_is_deep = true};
  const auto bind = [&](Launch& launch) {
    const Images x(launch, inputs[0]);
    const Images gradient(launch, inputs[1]);
    const Sliding window(launch, conv.window);
    const Value filters = launch.index(product.rows);
    const Value channels = launch.index(output.shape()[1]);
    const auto of_filter = [=](Value group, Value row) -> Line {
      return [=](Value depth) {
        const InPlanes position = in_planes(depth, gradient.size(2), gradient.size(3));
        return gradient.at(position.plane, (group * filters) + row, position.point);
      };
    };
    const auto under_tap = [=](Value group, Value column) -> Line {
      const InPlanes tap = tap_at(column, window);
      return [=](Value depth) {
        const InPlanes position = in_planes(depth, gradient.size(2), gradient.size(3));
        const Point point = window.under(position.point, tap.point);
        return x.at_or_zero(x.contains(point), position.plane, (group * channels) + tap.plane,
                            point);
      };
    };
    return Factors{of_filter, under_tap};
  };
  multiply(context, product, bind, epilogue, output);
}

}  // namespace taper::codegen
