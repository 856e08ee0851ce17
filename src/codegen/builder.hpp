#pragma once

#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "base/function_ref.hpp"
#include "codegen/program.hpp"

// Kernels are C++ functions over Values. Running one does not compute: each function here appends
// a statement to the program that its thread is recording, and throws if the types do not fit.
namespace taper::codegen {

/// Fills the program's body and shared arrays by running `kernel`.
void record(Program& program, bool has_math_library, FunctionRef<void()> kernel);

/// A number in the given type. Any other value must have that type already.
Value typed(Type type, Value value);

Value group_id();
Value thread_id();

Value operator-(Value x);
Value operator!(Value x);
Value operator+(Value x, Value y);
Value operator-(Value x, Value y);
Value operator*(Value x, Value y);
Value operator/(Value x, Value y);
Value operator&(Value x, Value y);
Value operator|(Value x, Value y);
Value operator^(Value x, Value y);
Value operator<<(Value x, Value count);
Value operator>>(Value x, Value count);
Value operator==(Value x, Value y);
Value operator!=(Value x, Value y);
Value operator<(Value x, Value y);
Value operator<=(Value x, Value y);
Value operator>(Value x, Value y);
Value operator>=(Value x, Value y);

struct Division {
  Value quotient;
  Value remainder;
};
Division divide(Value x, Value y);

Value min(Value x, Value y);
Value max(Value x, Value y);
Value clamp(Value x, Value low, Value high);
/// Both choices are computed.
Value select(Value condition, Value if_true, Value if_false);
/// For integers too.
Value multiply_add(Value x, Value y, Value addend);

Value abs(Value x);
Value sqrt(Value x);
Value floor(Value x);
Value ceil(Value x);
Value round(Value x);
Value as_computed(Value x);
Value from_f16(Value bits);
Value to_f16(Value x);

/// From and to boolean too, where anything but zero is true.
Value convert(Type type, Value x);
Value reinterpret(Type type, Value x);

bool has_math_library();
Value call(std::string_view function, std::initializer_list<Value> arguments);

/// A value for each of the buffer's lanes.
std::vector<Value> load(int buffer, Value index);
void store(int buffer, Value index, std::span<const Value> lanes);

/// One thread's own. Using it as a Value reads it there and then.
class Variable {
 public:
  explicit Variable(Value first);
  Variable(Type type, Value first) : Variable(typed(type, first)) {}

  operator Value() const;
  void set(Value value) const;

 private:
  Type type_;
  int slot_;
};

/// One group's own; its first contents are unspecified.
class Shared {
 public:
  Shared(Type type, int size);

  Value operator[](Value index) const;
  void set(Value index, Value value) const;

 private:
  Type type_;
  int slot_;
};

void when(Value condition, FunctionRef<void()> body);
void loop(Value first, Value limit, Value step, FunctionRef<void(Value)> body);
inline void loop(Value count, FunctionRef<void(Value)> body) { loop(0, count, 1, body); }
void leave_loop_if(Value condition);
void barrier();

}  // namespace taper::codegen
