#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <string_view>
#include <vector>

// One GPU kernel, as the builder records it and a printer reads it.
namespace taper::codegen {

/// `index` is a signed integer, of 64 bits if Program::has_wide_index and else of 32.
enum class Type : std::uint8_t { boolean, i32, u32, i64, u64, f32, f64, index };

constexpr bool is_real(Type type) { return type == Type::f32 || type == Type::f64; }
constexpr bool is_wide(Type type) {
  return type == Type::i64 || type == Type::u64 || type == Type::f64;
}

/// A scalar that never changes.
struct Value {
  enum class Kind : std::uint8_t {
    number,     ///< A C++ number, which takes the type of its fellow operand. Never in a Program.
    literal,    ///< `bits` is the value: an integer widened by its sign, or a double, even for f32.
    parameter,  ///< `bits` is its place in Program::parameters.
    local,      ///< `bits` numbers it among the results of all statements.
  };

  Value() = default;
  Value(Kind of_kind, Type of_type, std::uint64_t with_bits)
      : kind(of_kind), type(of_type), bits(with_bits) {}
  template <std::integral T>
  Value(T number) : bits(static_cast<std::uint64_t>(number)) {}
  Value(double number) : type(Type::f64), bits(std::bit_cast<std::uint64_t>(number)) {}

  /// Of a number or a literal. A real one may be infinite or NaN.
  double real() const { return std::bit_cast<double>(bits); }
  std::int64_t integer() const { return static_cast<std::int64_t>(bits); }

  Kind kind = Kind::number;
  Type type = Type::i64;
  std::uint64_t bits = 0;
};

/// Operands and result share a type unless a comment says otherwise. Integers wrap, except that an
/// index never overflows.
enum class Op : std::uint8_t {
  group_id,   ///< An index below the launch's number of groups.
  thread_id,  ///< An index below Program::group_size.

  // One operand.
  neg,  ///< Reals only, like the next five.
  abs,
  sqrt,
  floor,
  ceil,
  round,  ///< Halves go to the even neighbour.
  logical_not,
  convert,      ///< Between any types but boolean. A real that becomes an integer is in its range.
  reinterpret,  ///< Between types of one size, never index.
  as_computed,  ///< A real unchanged, but hidden from a compiler that would reassociate sums.
  from_f16,     ///< u32 holding binary16 to f32.
  to_f16,       ///< f32 to u32 holding binary16, rounded to nearest even.

  // Two operands.
  add,
  sub,
  mul,
  div,      ///< Integers truncate; the quotient exists. Indices are not negative.
  min,      ///< Unspecified for NaN, like max and the comparisons.
  max,      //
  bit_and,  ///< Integers and boolean, like bit_or.
  bit_or,
  bit_xor,
  shift_left,   ///< By a u32 below the width.
  shift_right,  ///< The same. A signed type keeps its sign.
  eq,           ///< To boolean, like lt and le.
  lt,
  le,

  // Three operands.
  select,        ///< (boolean, value if true, value if false).
  multiply_add,  ///< Reals: first * second + third, fused if the device likes.

  /// The function of C's <math.h> that Statement::function names in its double form. Used only if
  /// Limits::has_math_library.
  call,

  // Statement::slot names the buffer, shared array or variable.
  load,          ///< (index) -> a result for each lane. The index counts whole sets of lanes.
  store,         ///< (index, a value for each lane). A narrow element's value fits it.
  load_shared,   ///< (index).
  store_shared,  ///< (index, value).
  declare,       ///< (first value): a variable that lives to the end of the block.
  read,
  assign,  ///< (value).

  begin_if,    ///< (boolean).
  begin_loop,  ///< (first, limit, step) -> the counter, an index that stays below the limit.
  end,         ///< Of the innermost block.
  leave_loop,  ///< Breaks out of the innermost loop.
  barrier,     ///< Waits for the group and its writes to shared arrays. Every thread reaches it.
};

struct Statement {
  Op op;
  std::vector<Value> operands{};
  std::vector<Value> results{};
  int slot = 0;
  std::string_view function{};
};

/// An array in device memory.
struct Buffer {
  Type type = Type::f32;  ///< As loaded. An element of 1 or 2 bytes is a u32.
  int element_bytes = 4;
  int lanes = 1;  ///< 1 or 4: the elements that each load and store moves, aligned to their size.
  /// Through this buffer, or through another of the launch that is the same allocation.
  bool is_written = false;
  /// How many bindings it takes; all but the last hold Program::piece_bytes.
  int pieces = 1;
};

struct SharedArray {
  Type type = Type::f32;
  int size = 0;
};

struct Program {
  std::string_view name{};  ///< Of the family; an identifier.
  int group_size = 1;       ///< Threads. Groups and grids have one dimension.
  bool has_wide_index = false;
  std::uint64_t piece_bytes = 0;  ///< A power of two.
  std::vector<Buffer> buffers{};
  std::vector<Type> parameters{};  ///< Never boolean.
  std::vector<SharedArray> shared{};
  std::vector<Statement> body{};
};

}  // namespace taper::codegen
