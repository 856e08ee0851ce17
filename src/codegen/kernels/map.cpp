#include <algorithm>
#include <cstdlib>
#include <vector>

#include "codegen/formula.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/walk.hpp"

// In this file the output is the last of `views`.
namespace taper::codegen {
namespace {

/// The views' entries from `first` on, along one axis.
std::vector<View> narrowed(std::vector<View> views, int axis, std::int64_t first,
                           std::int64_t count) {
  for (View& view : views) {
    view.layout.offset += first * view.strides()[axis];
    view.layout.shape[axis] = count;
  }
  return views;
}

/// Whether every fourth element along the innermost axis starts an aligned run of four.
bool has_lanes(const View& view) {
  const int innermost = view.shape().rank() - 1;
  const auto is_aligned = [](std::int64_t step) { return step % kLanes == 0; };
  return view.strides()[innermost] == 1 && is_aligned(view.layout.offset) &&
         std::all_of(view.strides().begin(), view.strides().begin() + innermost, is_aligned);
}

void map_elements(Context& context, Expr expr, Views views) {
  const Shape& shape = views.back().shape();
  Launch launch(context, "map", shape.numel());
  const Formula formula(launch, expr);
  const Walk walk(launch, Space(shape, views));
  std::vector<Array> inputs;
  for (const View& view : views.first(views.size() - 1)) inputs.push_back(launch.input(view));
  const Array output = launch.output(views.back());
  launch.run_threads(shape.numel(), [&](Value place) {
    const std::vector<Value> offsets = walk.offsets(place);
    std::vector<Value> values(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) values[i] = inputs[i].load(offsets[i]);
    output.store(offsets.back(), formula(values));
  });
}

/// The output has lanes, and so has the innermost size.
void map_lanes(Context& context, Expr expr, Views views) {
  const Shape& shape = views.back().shape();
  const int innermost = shape.rank() - 1;
  Launch launch(context, "map_lanes", shape.numel());
  const Formula formula(launch, expr);
  const Walk walk(launch, Space(shape, views));
  std::vector<Array> inputs;
  std::vector<Value> steps;
  for (const View& view : views.first(views.size() - 1)) {
    launch.specialize(view.strides()[innermost] == 0);
    inputs.push_back(launch.input(view, has_lanes(view) ? kLanes : 1));
    steps.push_back(launch.stride(view, innermost));
  }
  const Array output = launch.output(views.back(), kLanes);
  const auto lanes_of = [&](std::size_t i, Value offset) {
    if (has_lanes(views[i])) return inputs[i].load_lanes(offset);
    Lanes lanes;
    lanes.fill(inputs[i].load(offset));
    for (int lane = 1; lane < kLanes && views[i].strides()[innermost] != 0; ++lane) {
      lanes[lane] = inputs[i].load(offset + (steps[i] * lane));
    }
    return lanes;
  };
  launch.run_threads(shape.numel() / kLanes, [&](Value place) {
    const std::vector<Value> offsets = walk.offsets(place * kLanes);
    std::array<std::vector<Value>, kLanes> values;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const Lanes lanes = lanes_of(i, offsets[i]);
      for (int lane = 0; lane < kLanes; ++lane) values[lane].push_back(lanes[lane]);
    }
    Lanes results;
    for (int lane = 0; lane < kLanes; ++lane) results[lane] = formula(values[lane]);
    output.store_lanes(offsets.back(), results);
  });
}

/// Halves the work until each view fits one binding, since a long formula has none to spare.
void map_in_pieces(Context& context, Expr expr, const std::vector<View>& views) {
  const Shape& shape = views.back().shape();
  const auto too_large = std::ranges::find_if(
      views, [&](const View& view) { return bindings_for(context.limits, view) > 1; });
  if (too_large != views.end()) {
    const auto reach = [&](int a) { return std::abs((shape[a] - 1) * too_large->strides()[a]); };
    int axis = 0;
    for (int other = 1; other < shape.rank(); ++other) {
      if (reach(other) > reach(axis)) axis = other;
    }
    const std::int64_t half = shape[axis] / 2;
    const std::int64_t cut = half > kLanes ? half / kLanes * kLanes : half;
    map_in_pieces(context, expr, narrowed(views, axis, 0, cut));
    map_in_pieces(context, expr, narrowed(views, axis, cut, shape[axis] - cut));
    return;
  }
  const int innermost = shape.rank() - 1;
  const std::int64_t left_over = shape[innermost] % kLanes;
  const std::int64_t whole = shape[innermost] - left_over;
  if (shape.numel() < kSmallWork || whole == 0 || !has_lanes(views.back())) {
    return map_elements(context, expr, views);
  }
  map_lanes(context, expr, narrowed(views, innermost, 0, whole));
  if (left_over > 0) map_elements(context, expr, narrowed(views, innermost, whole, left_over));
}

}  // namespace

void map(Context& context, Expr expr, Views inputs, const View& output) {
  std::vector<View> views(inputs.begin(), inputs.end());
  views.push_back(output);
  const Space space(output.shape(), views);
  for (std::size_t i = 0; i < views.size(); ++i) {
    views[i].layout = {space.shape, space.strides[i], views[i].layout.offset};
  }
  map_in_pieces(context, expr, views);
}

}  // namespace taper::codegen
