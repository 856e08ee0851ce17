#include "codegen/launch.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "base/element.hpp"
#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "codegen/elements.hpp"

namespace taper::codegen {
namespace {

/// Leaves room for a counter to step past its limit.
constexpr std::int64_t kMostNarrowIndex = std::int64_t{1} << 30U;

/// The part of its buffer that the view reaches.
Binding reach_of(const View& view) {
  std::int64_t low = view.layout.offset;
  std::int64_t high = low;
  for (int axis = 0; axis < view.shape().rank(); ++axis) {
    const std::int64_t reach = (view.shape()[axis] - 1) * view.strides()[axis];
    (reach < 0 ? low : high) += reach;
  }
  const auto size = static_cast<std::int64_t>(size_of(view.dtype));
  const std::uint64_t first = low * size / kBindingAlignment * kBindingAlignment;
  return {view.buffer, first, round_up((high + 1) * size, kBindingGranule) - first};
}

}  // namespace

Value Array::load(Value offset) const {
  return decode(dtype, codegen::load(buffer, start + offset)[0]);
}

void Array::store(Value offset, Value value) const {
  codegen::store(buffer, start + offset, std::array{encode(dtype, value)});
}

Lanes Array::load_lanes(Value offset) const {
  const std::vector<Value> stored = codegen::load(buffer, (start + offset) / kLanes);
  Lanes values;
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = decode(dtype, stored[lane]);
  return values;
}

void Array::store_lanes(Value offset, const Lanes& values) const {
  Lanes stored;
  for (int lane = 0; lane < kLanes; ++lane) stored[lane] = encode(dtype, values[lane]);
  codegen::store(buffer, (start + offset) / kLanes, stored);
}

int bindings_for(const Limits& limits, const View& view) {
  return static_cast<int>(((reach_of(view).size - 1) / limits.binding_bytes) + 1);
}

Launch::Launch(Context& context, std::string_view name, std::int64_t work)
    : context_(context),
      is_small_(work < kSmallWork),
      program_{.name = name, .group_size = kGroupSize, .piece_bytes = context.limits.binding_bytes},
      key_(name) {
  specialize('\0');
}

Value Launch::parameter(Type type, std::uint64_t bits) {
  specialize('p', type);
  program_.parameters.push_back(type);
  parameters_.push_back(bits);
  return {Value::Kind::parameter, type, parameters_.size() - 1};
}

Value Launch::index(std::int64_t value) {
  largest_index_ = std::max(largest_index_, std::abs(value));
  return parameter(Type::index, static_cast<std::uint64_t>(value));
}

Value Launch::stride(const View& view, int axis) {
  return index(view.shape()[axis] == 1 ? 0 : view.strides()[axis]);
}

Value Launch::scalar(const Scalar& value, DType dtype) {
  const std::uint64_t bits = visit_dtype(dtype, [&]<class T>() -> std::uint64_t {
    const T element = taper::convert<T>(value);
    if constexpr (std::is_integral_v<T>) {
      return static_cast<std::uint64_t>(element);
    } else if constexpr (std::is_same_v<T, double>) {
      return std::bit_cast<std::uint64_t>(element);
    } else {
      return std::bit_cast<std::uint32_t>(static_cast<float>(element));
    }
  });
  return parameter(dtype == DType::boolean ? Type::i32 : compute_type(dtype), bits);
}

Array Launch::bind(const View& view, int lanes, bool is_written) {
  const Binding reach = reach_of(view);
  const std::uint64_t piece = program_.piece_bytes;
  const std::size_t earlier = bindings_.size();
  for (std::uint64_t done = 0; done < reach.size; done += piece) {
    bindings_.push_back({view.buffer, reach.offset + done, std::min(piece, reach.size - done)});
  }
  if (std::ssize(bindings_) > context_.limits.bindings) {
    fail(program_.name, ": the operands need more than the device's ", context_.limits.bindings,
         " storage bindings of ", piece, " bytes");
  }
  const std::size_t size = size_of(view.dtype);
  const auto pieces = static_cast<int>(bindings_.size() - earlier);
  specialize('b', view.dtype, lanes, pieces, pieces >> 8);
  allocations_.push_back(view.buffer);
  program_.buffers.push_back(
      {stored_type(view.dtype), static_cast<int>(size), lanes, is_written, pieces});
  largest_index_ = std::max(largest_index_, static_cast<std::int64_t>(reach.size / size));
  return {static_cast<int>(allocations_.size() - 1), view.dtype,
          index(view.layout.offset - static_cast<std::int64_t>(reach.offset / size))};
}

void Launch::run_groups(std::int64_t groups, FunctionRef<void()> body) {
  for (std::size_t i = 0; i < allocations_.size(); ++i) {
    for (std::size_t other = 0; other < allocations_.size(); ++other) {
      if (allocations_[other] != allocations_[i]) continue;
      program_.buffers[i].is_written |= program_.buffers[other].is_written;
    }
    specialize(program_.buffers[i].is_written);
  }
  program_.has_wide_index = std::max(largest_index_, groups * kGroupSize) > kMostNarrowIndex;
  if (program_.has_wide_index && !context_.limits.has_i64) {
    fail(program_.name, ": more than 2^30 elements need i64, which the device lacks");
  }
  specialize(program_.has_wide_index);

  auto known = context_.compiled.find(key_);
  if (known == context_.compiled.end()) {
    record(program_, context_.limits.has_math_library, body);
    known = context_.compiled.emplace(key_, context_.driver->compile(program_)).first;
  }
  context_.driver->launch(known->second, {bindings_, parameters_, groups});
}

void Launch::run_threads(std::int64_t count, FunctionRef<void(Value)> body) {
  const Value limit = index(count);
  run_groups(ceil_div(count, kGroupSize), [&] {
    const Value i = (group_id() * kGroupSize) + thread_id();
    when(i < limit, [&] { body(i); });
  });
}

}  // namespace taper::codegen
