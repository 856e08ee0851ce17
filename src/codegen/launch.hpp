#pragma once

#include <array>
#include <string>
#include <vector>

#include "codegen/builder.hpp"
#include "codegen/context.hpp"
#include "taper/scalar.hpp"

namespace taper::codegen {

/// The elements that one vector-wide load or store moves.
inline constexpr int kLanes = 4;
using Lanes = std::array<Value, kLanes>;

/// Below this many elements a launch costs more than its work, so kernels are chosen to be few
/// instead of fast.
inline constexpr std::int64_t kSmallWork = 2048;

/// A view inside a kernel. Offsets count elements from the view's first; values have the dtype's
/// compute_type. No two threads may store to one element.
struct Array {
  Value load(Value offset) const;
  void store(Value offset, Value value) const;
  /// For an array bound with kLanes, at an element whose place in the buffer is a multiple of that.
  Lanes load_lanes(Value offset) const;
  void store_lanes(Value offset, const Lanes& values) const;

  int buffer = 0;
  DType dtype = DType::f32;
  Value start;
};

/// How many bindings the view takes.
int bindings_for(const Limits& limits, const View& view);

/// One run of a kernel. Naming an argument gives the Value that stands for it, and the kernel's
/// body is recorded and compiled only if no earlier launch had the same name, settings and kinds of
/// arguments. So whatever else shapes the body must be passed to specialize.
class Launch {
 public:
  Launch(Context& context, std::string_view name, std::int64_t work);

  bool is_small() const { return is_small_; }

  template <class... Settings>
  void specialize(Settings... settings) {
    (key_.push_back(static_cast<char>(settings)), ...);
  }

  Value index(std::int64_t value);
  Value stride(const View& view, int axis);
  /// Rounded to the dtype, in its compute_type.
  Value scalar(const Scalar& value, DType dtype);
  Array input(const View& view, int lanes = 1) { return bind(view, lanes, false); }
  Array output(const View& view, int lanes = 1) { return bind(view, lanes, true); }

  /// Groups of kGroupSize threads.
  void run_groups(std::int64_t groups, FunctionRef<void()> body);
  /// `body` gets each index below `count`, and may not use a barrier.
  void run_threads(std::int64_t count, FunctionRef<void(Value)> body);

 private:
  Value parameter(Type type, std::uint64_t bits);
  Array bind(const View& view, int lanes, bool is_written);

  Context& context_;
  bool is_small_;
  Program program_;
  std::string key_;
  std::vector<void*> allocations_;
  std::vector<Binding> bindings_;
  std::vector<std::uint64_t> parameters_;
  std::int64_t largest_index_ = 0;
};

}  // namespace taper::codegen
