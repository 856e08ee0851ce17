#include "codegen/builder.hpp"

#include <algorithm>
#include <utility>

#include "base/fail.hpp"

namespace taper::codegen {
namespace {

struct Recording {
  Program* program = nullptr;
  bool has_math_library = false;
  std::uint64_t locals = 0;
  int variables = 0;
};

thread_local Recording recording;

void require(bool types_fit) {
  if (!types_fit) fail("kernel ", recording.program->name, ": operands of the wrong type");
}

bool is_number(Value value) { return value.kind == Value::Kind::number; }
bool is_integer(Type type) { return !is_real(type) && type != Type::boolean; }

Value new_local(Type type) { return {Value::Kind::local, type, recording.locals++}; }

void append(Op op, std::vector<Value> operands, int slot = 0) {
  recording.program->body.push_back({op, std::move(operands), {}, slot});
}

Value compute(Op op, Type type, std::vector<Value> operands, int slot = 0) {
  append(op, std::move(operands), slot);
  return recording.program->body.back().results.emplace_back(new_local(type));
}

Type shared_type(Value x, Value y) {
  require(!is_number(x) || !is_number(y));
  return is_number(x) ? y.type : x.type;
}

Value binary(Op op, Value x, Value y) {
  const Type type = shared_type(x, y);
  const bool is_bitwise = op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
  require(is_bitwise ? !is_real(type) : type != Type::boolean || op == Op::eq);
  const bool compares = op == Op::eq || op == Op::lt || op == Op::le;
  return compute(op, compares ? Type::boolean : type, {typed(type, x), typed(type, y)});
}

Value of_real(Op op, Value x) {
  require(!is_number(x) && is_real(x.type));
  return compute(op, x.type, {x});
}

Value shift(Op op, Value x, Value count) {
  require(!is_number(x) && is_integer(x.type));
  return compute(op, x.type, {x, convert(Type::u32, count)});
}

}  // namespace

void record(Program& program, bool has_math_library, FunctionRef<void()> kernel) {
  recording = {&program, has_math_library};
  kernel();
}

Value typed(Type type, Value value) {
  if (!is_number(value)) {
    require(value.type == type);
    return value;
  }
  require(is_real(type) || !is_real(value.type));
  if (is_real(type)) {
    const double real = is_real(value.type) ? value.real() : static_cast<double>(value.integer());
    value = type == Type::f32 ? static_cast<float>(real) : real;
  }
  return {Value::Kind::literal, type, value.bits};
}

Value group_id() { return compute(Op::group_id, Type::index, {}); }
Value thread_id() { return compute(Op::thread_id, Type::index, {}); }

Value operator-(Value x) { return is_real(x.type) ? of_real(Op::neg, x) : 0 - x; }
Value operator!(Value x) {
  return compute(Op::logical_not, Type::boolean, {typed(Type::boolean, x)});
}
Value operator+(Value x, Value y) { return binary(Op::add, x, y); }
Value operator-(Value x, Value y) { return binary(Op::sub, x, y); }
Value operator*(Value x, Value y) { return binary(Op::mul, x, y); }
Value operator/(Value x, Value y) { return binary(Op::div, x, y); }
Value operator&(Value x, Value y) { return binary(Op::bit_and, x, y); }
Value operator|(Value x, Value y) { return binary(Op::bit_or, x, y); }
Value operator^(Value x, Value y) {
  return x.type == Type::boolean ? x != y : binary(Op::bit_xor, x, y);
}
Value operator<<(Value x, Value count) { return shift(Op::shift_left, x, count); }
Value operator>>(Value x, Value count) { return shift(Op::shift_right, x, count); }
Value operator==(Value x, Value y) { return binary(Op::eq, x, y); }
Value operator!=(Value x, Value y) { return !binary(Op::eq, x, y); }
Value operator<(Value x, Value y) { return binary(Op::lt, x, y); }
Value operator<=(Value x, Value y) { return binary(Op::le, x, y); }
Value operator>(Value x, Value y) { return y < x; }
Value operator>=(Value x, Value y) { return y <= x; }

Division divide(Value x, Value y) {
  const Value quotient = x / y;
  return {quotient, x - (quotient * y)};
}

Value min(Value x, Value y) { return binary(Op::min, x, y); }
Value max(Value x, Value y) { return binary(Op::max, x, y); }
Value clamp(Value x, Value low, Value high) { return min(max(x, low), high); }

Value select(Value condition, Value if_true, Value if_false) {
  const Type type = shared_type(if_true, if_false);
  return compute(Op::select, type,
                 {typed(Type::boolean, condition), typed(type, if_true), typed(type, if_false)});
}

Value multiply_add(Value x, Value y, Value addend) {
  const Type type = shared_type(x, y);
  if (!is_real(type)) return (x * y) + addend;
  return compute(Op::multiply_add, type, {typed(type, x), typed(type, y), typed(type, addend)});
}

Value abs(Value x) { return is_real(x.type) ? of_real(Op::abs, x) : select(x < 0, -x, x); }
Value sqrt(Value x) { return of_real(Op::sqrt, x); }
Value floor(Value x) { return of_real(Op::floor, x); }
Value ceil(Value x) { return of_real(Op::ceil, x); }
Value round(Value x) { return of_real(Op::round, x); }
Value as_computed(Value x) { return of_real(Op::as_computed, x); }
Value from_f16(Value bits) { return compute(Op::from_f16, Type::f32, {typed(Type::u32, bits)}); }
Value to_f16(Value x) { return compute(Op::to_f16, Type::u32, {typed(Type::f32, x)}); }

Value convert(Type type, Value x) {
  if (is_number(x) || x.type == type) return typed(type, x);
  if (type == Type::boolean) return x != 0;
  if (x.type == Type::boolean) return select(x, typed(type, 1), 0);
  return compute(Op::convert, type, {x});
}

Value reinterpret(Type type, Value x) {
  require(!is_number(x) && is_wide(type) == is_wide(x.type) && x.type != Type::index);
  return x.type == type ? x : compute(Op::reinterpret, type, {x});
}

bool has_math_library() { return recording.has_math_library; }

Value call(std::string_view function, std::initializer_list<Value> arguments) {
  const Value result = compute(Op::call, arguments.begin()->type, arguments);
  recording.program->body.back().function = function;
  return result;
}

std::vector<Value> load(int buffer, Value index) {
  const Buffer& source = recording.program->buffers[buffer];
  append(Op::load, {typed(Type::index, index)}, buffer);
  std::vector<Value>& results = recording.program->body.back().results;
  for (int lane = 0; lane < source.lanes; ++lane) results.push_back(new_local(source.type));
  return results;
}

void store(int buffer, Value index, std::span<const Value> lanes) {
  const Buffer& target = recording.program->buffers[buffer];
  require(target.is_written && target.lanes == std::ssize(lanes));
  std::vector<Value> operands{typed(Type::index, index)};
  for (const Value lane : lanes) operands.push_back(typed(target.type, lane));
  append(Op::store, std::move(operands), buffer);
}

Variable::Variable(Value first) : type_(first.type), slot_(recording.variables++) {
  require(!is_number(first));
  append(Op::declare, {first}, slot_);
}

Variable::operator Value() const { return compute(Op::read, type_, {}, slot_); }
void Variable::set(Value value) const { append(Op::assign, {typed(type_, value)}, slot_); }

Shared::Shared(Type type, int size)
    : type_(type), slot_(static_cast<int>(recording.program->shared.size())) {
  recording.program->shared.push_back({type, size});
}

Value Shared::operator[](Value index) const {
  return compute(Op::load_shared, type_, {typed(Type::index, index)}, slot_);
}

void Shared::set(Value index, Value value) const {
  append(Op::store_shared, {typed(Type::index, index), typed(type_, value)}, slot_);
}

void when(Value condition, FunctionRef<void()> body) {
  append(Op::begin_if, {typed(Type::boolean, condition)});
  body();
  append(Op::end, {});
}

void loop(Value first, Value limit, Value step, FunctionRef<void(Value)> body) {
  constexpr Type kIndex = Type::index;
  body(compute(Op::begin_loop, kIndex,
               {typed(kIndex, first), typed(kIndex, limit), typed(kIndex, step)}));
  append(Op::end, {});
}

void leave_loop_if(Value condition) {
  when(condition, [] { append(Op::leave_loop, {}); });
}

void barrier() { append(Op::barrier, {}); }

}  // namespace taper::codegen
