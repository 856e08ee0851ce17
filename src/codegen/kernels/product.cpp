#include "codegen/kernels/product.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "base/shape_math.hpp"
#include "codegen/elements.hpp"
#include "codegen/formula.hpp"
#include "codegen/walk.hpp"

namespace taper::codegen {
namespace {

/// A group is a square of threads, each of which holds a square of `reach` by `reach` sums. With no
/// reach a thread makes one sum, straight from memory.
struct Tiling {
  std::string_view name;
  int reach;
};

constexpr int kSide = 16;
static_assert(kSide * kSide == kGroupSize);
constexpr std::array<Tiling, 4> kTilings{
    {{"direct", 0}, {"tile32", 2}, {"tile64", 4}, {"tile128", 8}}};

/// A product with fewer groups than this is also cut along its depth.
constexpr std::int64_t kGroupsWanted = 256;
constexpr std::int64_t kShallowestPart = 256;
constexpr std::int64_t kDeepestPart = 16384;

/// Adds the bias, applies the epilogue and stores.
class Sink {
 public:
  Sink(Launch& launch, const std::optional<View>& bias, const Epilogue& epilogue,
       const View& output)
      : has_bias_(bias.has_value()), output_(launch.output(output)) {
    launch.specialize(has_bias_);
    std::vector<View> views;
    if (!epilogue.expr.empty()) {
      formula_.emplace(launch, epilogue.expr);
      views.assign(epilogue.inputs.begin() + 1, epilogue.inputs.end());
    }
    if (bias) views.push_back(*bias);
    for (const View& view : views) operands_.push_back(launch.input(view));
    if (!views.empty()) walk_.emplace(launch, Space(output.shape(), views));
  }

  void operator()(Value place, Value sum) const {
    std::vector<Value> values = walk_ ? walk_->offsets(place) : std::vector<Value>();
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = operands_[i].load(values[i]);
    if (has_bias_) sum = sum + values.back();
    if (formula_) {
      values.insert(values.begin(), rounded(output_.dtype, sum));
      sum = (*formula_)(values);
    }
    output_.store(place, sum);
  }

 private:
  bool has_bias_;
  Array output_;
  std::optional<Formula> formula_;
  std::vector<Array> operands_;
  std::optional<Walk> walk_;
};

/// A product inside a kernel. Its depth is cut into parts, which lie outermost in the output.
struct Operands {
  Type type;
  Factors factors;
  Sink sink;
  Value batches;
  Value rows;
  Value columns;
  Value depth;
  Value part_depth;
};

void multiply_directly(const Operands& p, Value place) {
  const Division line = divide(place, p.columns);
  const Division matrix = divide(line.quotient, p.rows);
  const Division part = divide(matrix.quotient, p.batches);
  const Line left = p.factors.left(part.remainder, matrix.remainder);
  const Line right = p.factors.right(part.remainder, line.remainder);
  const Value first = part.quotient * p.part_depth;
  // This kernel waits on memory, so it can afford to keep what each addition rounds away.
  const Variable sum(p.type, 0);
  const Variable lost(p.type, 0);
  loop(first, min(first + p.part_depth, p.depth), 1, [&](Value k) {
    if (!is_real(p.type)) return sum.set(sum + (left(k) * right(k)));
    const Value before = sum;
    const Value term = as_computed(left(k) * right(k));
    const Value after = as_computed(before + term);
    const Value added = as_computed(after - before);
    lost.set(lost + (as_computed(before - as_computed(after - added)) + as_computed(term - added)));
    sum.set(after);
  });
  p.sink(place, is_real(p.type) ? select(is_finite(lost), sum + lost, sum) : Value(sum));
}

/// A slice of one factor in shared memory, as [depth, width].
class Panel {
 public:
  Panel(Type type, int width, int depth, bool is_deep, FunctionRef<Line(Value)> line_at)
      // The odd pitch spreads a column over the banks.
      : pitch_(width + 1), shared_(type, depth * pitch_) {
    const int inner = is_deep ? depth : width;
    const Division own = divide(thread_id(), inner);
    for (int i = 0; i < width * depth / kGroupSize; ++i) {
      const Value outer = own.quotient + (i * kGroupSize / inner);
      const Value across = is_deep ? outer : own.remainder;
      shares_.push_back({is_deep || i == 0 ? line_at(across) : shares_[0].line, across,
                         is_deep ? own.remainder : outer});
    }
  }

  /// Depths from `limit` on hold zeros.
  void fill(Value first, Value limit) const {
    for (const Share& share : shares_) {
      const Value k = first + share.depth;
      shared_.set((share.depth * pitch_) + share.across,
                  select(k < limit, share.line(min(k, limit - 1)), 0));
    }
  }

  /// One thread's entries at a depth, which are kSide apart.
  std::vector<Value> entries(Value depth, Value first, int count) const {
    const Value start = (depth * pitch_) + first;
    std::vector<Value> values(count);
    for (int i = 0; i < count; ++i) values[i] = shared_[start + (i * kSide)];
    return values;
  }

 private:
  /// An element that this thread fetches.
  struct Share {
    Line line;
    Value across;
    Value depth;
  };

  int pitch_;
  Shared shared_;
  std::vector<Share> shares_;
};

void multiply_tile(const Operands& p, const Product& product, int reach) {
  const int width = reach * kSide;
  // Two panels take half of the shared memory, and a little more for their pitch.
  const int slice = std::min(kSide, kSharedBytes / 4 / width / (is_wide(p.type) ? 8 : 4));
  const Division across = divide(group_id(), (p.columns + (width - 1)) / width);
  const Division down = divide(across.quotient, (p.rows + (width - 1)) / width);
  const Division part = divide(down.quotient, p.batches);
  const Value top = down.remainder * width;
  const Value side = across.remainder * width;
  // Past an edge the last line is repeated, and those sums are dropped.
  const Panel left(p.type, width, slice, product.left_is_deep, [&](Value row) {
    return p.factors.left(part.remainder, min(top + row, p.rows - 1));
  });
  const Panel right(p.type, width, slice, product.right_is_deep, [&](Value column) {
    return p.factors.right(part.remainder, min(side + column, p.columns - 1));
  });

  const Division own = divide(thread_id(), kSide);
  std::vector<std::vector<Variable>> sums(reach);
  for (std::vector<Variable>& row : sums) {
    for (int j = 0; j < reach; ++j) row.emplace_back(p.type, 0);
  }
  const Value first = part.quotient * p.part_depth;
  const Value limit = min(first + p.part_depth, p.depth);
  loop(first, limit, slice, [&](Value start) {
    left.fill(start, limit);
    right.fill(start, limit);
    barrier();
    loop(slice, [&](Value k) {
      const std::vector<Value> x = left.entries(k, own.quotient, reach);
      const std::vector<Value> y = right.entries(k, own.remainder, reach);
      for (int i = 0; i < reach; ++i) {
        for (int j = 0; j < reach; ++j) sums[i][j].set(multiply_add(x[i], y[j], sums[i][j]));
      }
    });
    barrier();
  });

  // A loop over the rows keeps a long epilogue from being compiled for every sum.
  loop(reach, [&](Value i) {
    const Value row = top + own.quotient + (i * kSide);
    for (int j = 0; j < reach; ++j) {
      Value sum = sums[0][j];
      for (int other = 1; other < reach; ++other) sum = select(i == other, sums[other][j], sum);
      const Value column = side + own.remainder + (j * kSide);
      when((row < p.rows) & (column < p.columns),
           [&] { p.sink((((down.quotient * p.rows) + row) * p.columns) + column, sum); });
    }
  });
}

std::int64_t groups_for(const Product& product, int reach) {
  if (reach == 0) return ceil_div(product.batches * product.rows * product.columns, kGroupSize);
  const std::int64_t width = std::int64_t{reach} * kSide;
  return product.batches * ceil_div(product.rows, width) * ceil_div(product.columns, width);
}

/// As Launch counts it: several multiplications cost as much as moving an element.
std::int64_t work_of(const Product& product) {
  const std::int64_t sums = product.batches * product.rows * product.columns;
  return sums * std::min(product.depth, 16 * kSmallWork) / 16;
}

void multiply_parts(Context& context, const Product& product, int reach, std::int64_t parts,
                    FunctionRef<Factors(Launch&)> bind_factors, const Epilogue& epilogue,
                    const View& output) {
  Launch launch(context, product.name, work_of(product));
  launch.specialize(reach, reach > 0 && product.left_is_deep, reach > 0 && product.right_is_deep);
  const Operands operands{compute_type(output.dtype),
                          bind_factors(launch),
                          Sink(launch, parts == 1 ? product.bias : std::nullopt, epilogue, output),
                          launch.index(product.batches),
                          launch.index(product.rows),
                          launch.index(product.columns),
                          launch.index(product.depth),
                          launch.index(ceil_div(product.depth, parts))};
  if (reach == 0) {
    launch.run_threads(output.shape().numel(), [&](Value i) { multiply_directly(operands, i); });
  } else {
    launch.run_groups(parts * groups_for(product, reach),
                      [&] { multiply_tile(operands, product, reach); });
  }
}

void multiply_with(Context& context, const Product& product, int reach,
                   FunctionRef<Factors(Launch&)> bind_factors, const Epilogue& epilogue,
                   const View& output) {
  const std::int64_t parts = std::max(
      std::min(kGroupsWanted / groups_for(product, reach), product.depth / kShallowestPart),
      ceil_div(product.depth, kDeepestPart));
  if (parts == 1) return multiply_parts(context, product, reach, 1, bind_factors, epilogue, output);

  const std::int64_t count = output.shape().numel();
  const Scratch partials(context, partial_dtype(output.dtype), {parts, count});
  multiply_parts(context, product, reach, parts, bind_factors, {}, partials.view());
  Launch launch(context, "add_parts", parts * count);
  const Array terms = launch.input(partials.view());
  const Sink sink(launch, product.bias, epilogue, output);
  const Value step = launch.index(count);
  const Value limit = launch.index(parts * count);
  launch.run_threads(count, [&](Value place) {
    const Variable sum(compute_type(output.dtype), 0);
    loop(place, limit, step, [&](Value i) { sum.set(sum + terms.load(i)); });
    sink(place, sum);
  });
}

}  // namespace

void multiply(Context& context, const Product& product, FunctionRef<Factors(Launch&)> bind_factors,
              const Epilogue& epilogue, const View& output) {
  if (work_of(product) < kSmallWork) {
    return multiply_with(context, product, 0, bind_factors, epilogue, output);
  }
  const std::int64_t narrowest = std::min(product.rows, product.columns);
  std::size_t usual = narrowest < 8 ? 0 : narrowest <= 32 ? 1 : 2;
  if (narrowest >= 128 && groups_for(product, kTilings[3].reach) >= kGroupsWanted) usual = 3;
  std::vector<Tiling> tilings{kTilings[usual]};
  for (const Tiling& tiling : kTilings) {
    // A tile that is mostly padding cannot win.
    if (tiling.name != tilings[0].name && std::int64_t{tiling.reach} * kSide <= 4 * narrowest) {
      tilings.push_back(tiling);
    }
  }
  std::vector<std::string_view> names(tilings.size());
  std::ranges::transform(tilings, names.begin(), &Tiling::name);
  const std::array sizes{product.batches, product.rows, product.columns, product.depth};
  context.choose({product.name, output.dtype, sizes, names, [&](std::size_t i) {
                    multiply_with(context, product, tilings[i].reach, bind_factors, epilogue,
                                  output);
                  }});
}

std::optional<View> bias_along(Views inputs, int axis, const View& output) {
  if (inputs.size() < 3) return {};
  View bias = inputs[2];
  bias.layout = counter_on(output.shape(), axis).layout;
  bias.layout.strides[axis] = inputs[2].strides()[0];
  bias.layout.offset = inputs[2].layout.offset;
  return bias;
}

}  // namespace taper::codegen
