#include "codegen/cuda_c.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/fail.hpp"

namespace taper::codegen {
namespace {

constexpr std::string_view kCudaPrelude = R"cuda(typedef unsigned char u8;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;
template <class T> struct alignas(4 * sizeof(T)) Lanes { T x, y, z, w; };
#ifdef __CUDA_ARCH__
__device__ __forceinline__ f32 from_f16(u32 narrow) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(u16(narrow)));
  return x;
}
__device__ __forceinline__ u32 to_f16(f32 x) {
  u16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
  return narrow;
}
#endif
)cuda";

/// Of the ops that are a function of <math.h> for reals.
std::string_view c_function(const Statement& statement) {
  constexpr std::pair<Op, std::string_view> kFunctions[] = {
      {Op::abs, "fabs"},   {Op::sqrt, "sqrt"}, {Op::floor, "floor"}, {Op::ceil, "ceil"},
      {Op::round, "rint"}, {Op::min, "fmin"},  {Op::max, "fmax"},    {Op::multiply_add, "fma"}};
  for (const auto& [op, function] : kFunctions) {
    if (op == statement.op) return function;
  }
  return statement.function;
}

std::string_view c_operator(Op op) {
  constexpr std::pair<Op, std::string_view> kOperators[] = {
      {Op::add, " + "},     {Op::sub, " - "},         {Op::mul, " * "},
      {Op::div, " / "},     {Op::bit_and, " & "},     {Op::bit_or, " | "},
      {Op::bit_xor, " ^ "}, {Op::shift_left, " << "}, {Op::shift_right, " >> "},
      {Op::eq, " == "},     {Op::lt, " < "},          {Op::le, " <= "}};
  for (const auto& [known, symbol] : kOperators) {
    if (known == op) return symbol;
  }
  fail("CUDA C has no text for op ", static_cast<int>(op));
}

std::string c_real(Type type, double value) {
  const bool is_single = type == Type::f32;
  if (!std::isfinite(value)) {
    return is_single ? text("__uint_as_float(",
                            std::bit_cast<std::uint32_t>(static_cast<float>(value)), "U)")
                     : text("__longlong_as_double(", std::bit_cast<std::int64_t>(value), "LL)");
  }
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.data(), &digits.back(), value, std::chars_format::scientific).ptr;
  return "(" + std::string(digits.data(), end) + (is_single ? "f)" : ")");
}

class CudaPrinter {
 public:
  explicit CudaPrinter(const Program& program) : program_(program) {}

  std::string print(std::string_view entry) && {
    std::vector<std::string> arguments;
    for (std::size_t i = 0; i < program_.buffers.size(); ++i) {
      const Buffer& buffer = program_.buffers[i];
      if (buffer.pieces != 1) fail("kernel ", program_.name, ": CUDA takes a buffer in one piece");
      // No store reaches a buffer that is not written, so its loads may take the read-only path.
      arguments.push_back(buffer.is_written ? word_type(buffer) + "* b" + std::to_string(i)
                                            : "const " + word_type(buffer) + "* __restrict__ b" +
                                                  std::to_string(i));
    }
    for (std::size_t i = 0; i < program_.parameters.size(); ++i) {
      arguments.push_back(type_name(program_.parameters[i]) + " p" + std::to_string(i));
    }
    line("extern \"C\" __global__ void __launch_bounds__(", std::to_string(program_.group_size),
         ") ", entry, "(", listed(arguments), ") {");
    for (std::size_t i = 0; i < program_.shared.size(); ++i) {
      const auto [type, size] = program_.shared[i];
      line("__shared__ ", type_name(type), " s", std::to_string(i), "[", std::to_string(size),
           "];");
    }
    for (const Statement& statement : program_.body) print_statement(statement);
    line("}");
    return std::move(source_);
  }

 private:
  using Texts = std::vector<std::string>;

  template <class... Parts>
  void line(std::string_view first, const Parts&... rest) {
    if (first == "}") --depth_;
    source_.append(2 * depth_, ' ').append(first);
    (source_.append(rest), ...);
    if (source_.back() == '{') ++depth_;
    source_ += '\n';
  }

  static std::string listed(const Texts& items) {
    std::string list;
    for (const std::string& item : items) list.append(list.empty() ? "" : ", ").append(item);
    return list;
  }

  std::string type_name(Type type) const {
    constexpr std::array kNames = {"bool", "i32", "u32", "i64", "u64", "f32", "f64"};
    if (type == Type::index) type = program_.has_wide_index ? Type::i64 : Type::i32;
    return kNames[static_cast<std::size_t>(type)];
  }

  std::string as_unsigned(Type type, const std::string& integer) const {
    return "u" + type_name(type).substr(1) + "(" + integer + ")";
  }

  std::string element_type(const Buffer& buffer) const {
    if (buffer.element_bytes >= 4) return type_name(buffer.type);
    return buffer.element_bytes == 1 ? "u8" : "u16";
  }

  std::string word_type(const Buffer& buffer) const {
    return buffer.lanes == 1 ? element_type(buffer) : "Lanes<" + element_type(buffer) + ">";
  }

  std::string value_text(Value value) const {
    if (value.kind == Value::Kind::local) return "v" + std::to_string(value.bits);
    if (value.kind == Value::Kind::parameter) return "p" + std::to_string(value.bits);
    if (is_real(value.type)) return c_real(value.type, value.real());
    if (value.type == Type::boolean) return value.bits != 0 ? "true" : "false";
    // The lowest integer is no literal, but a minus before one that does not fit.
    return type_name(value.type) + "(" +
           (value.integer() == INT64_MIN ? "1ULL << 63" : std::to_string(value.integer())) + ")";
  }

  static std::string reinterpreted(Type from, Type to, const std::string& x) {
    if (to == Type::f32) return "__uint_as_float(" + x + ")";
    if (to == Type::f64) return "__longlong_as_double(" + x + ")";
    if (from == Type::f32) return "__float_as_uint(" + x + ")";
    return from == Type::f64 ? "__double_as_longlong(" + x + ")" : x;
  }

  std::string integer_expression(Op op, Type type, const Texts& in) const {
    if (op == Op::min) return in[0] + " < " + in[1] + " ? " + in[0] + " : " + in[1];
    if (op == Op::max) return in[0] + " < " + in[1] + " ? " + in[1] + " : " + in[0];
    // Only unsigned arithmetic wraps, and unsigned division takes fewer instructions.
    const bool can_overflow = op == Op::add || op == Op::sub || op == Op::mul;
    const bool is_unsigned =
        op == Op::shift_left || (type == Type::index ? op == Op::div : can_overflow);
    if (!is_unsigned) return in[0] + std::string(c_operator(op)) + in[1];
    return as_unsigned(type, in[0]) + std::string(c_operator(op)) + as_unsigned(type, in[1]);
  }

  /// It becomes the result's type by initialising it.
  std::string expression(const Statement& statement, const Texts& in) const {
    const Type type = statement.results[0].type;
    switch (statement.op) {
      case Op::group_id:
        return "blockIdx.x";
      case Op::thread_id:
        return "threadIdx.x";
      case Op::neg:
        return "-" + in[0];
      case Op::logical_not:
        return "!" + in[0];
      case Op::convert:
      case Op::as_computed:
        return in[0];
      case Op::reinterpret:
        return reinterpreted(statement.operands[0].type, type, in[0]);
      case Op::from_f16:
        return "from_f16(" + in[0] + ")";
      case Op::to_f16:
        return "to_f16(" + in[0] + ")";
      case Op::select:
        return in[0] + " ? " + in[1] + " : " + in[2];
      case Op::load_shared:
        return "s" + std::to_string(statement.slot) + "[" + in[0] + "]";
      case Op::read:
        return "x" + std::to_string(statement.slot);
      default:
        break;
    }
    if (!is_real(statement.operands[0].type)) return integer_expression(statement.op, type, in);
    const std::string function(c_function(statement));
    if (function.empty()) return in[0] + std::string(c_operator(statement.op)) + in[1];
    return function + (type == Type::f32 ? "f(" : "(") + listed(in) + ")";
  }

  void define(Value result, const std::string& value) {
    line("const ", type_name(result.type), " ", value_text(result), " = ", value, ";");
  }

  void print_load(const Statement& load, const std::string& word) {
    const Buffer& buffer = program_.buffers[load.slot];
    if (buffer.lanes == 1) return define(load.results[0], word);
    const std::string lanes = value_text(load.results[0]) + "_lanes";
    line("const ", word_type(buffer), " ", lanes, " = ", word, ";");
    for (int lane = 0; lane < buffer.lanes; ++lane) {
      define(load.results[lane], lanes + "." + "xyzw"[lane]);
    }
  }

  void print_store(const Buffer& buffer, const std::string& word, Texts lanes) {
    if (buffer.lanes == 1) return line(word, " = ", lanes[0], ";");
    for (std::string& lane : lanes) lane.insert(0, element_type(buffer) + "(").push_back(')');
    line(word, " = ", word_type(buffer), "{", listed(lanes), "};");
  }

  void print_statement(const Statement& statement) {
    Texts in;
    in.reserve(statement.operands.size());
    for (const Value operand : statement.operands) in.push_back(value_text(operand));
    const std::string slot = std::to_string(statement.slot);
    switch (statement.op) {
      case Op::load:
        return print_load(statement, "b" + slot + "[" + in[0] + "]");
      case Op::store:
        return print_store(program_.buffers[statement.slot], "b" + slot + "[" + in[0] + "]",
                           Texts(in.begin() + 1, in.end()));
      case Op::store_shared:
        return line("s", slot, "[", in[0], "] = ", in[1], ";");
      case Op::declare:
        return line(type_name(statement.operands[0].type), " x", slot, " = ", in[0], ";");
      case Op::assign:
        return line("x", slot, " = ", in[0], ";");
      case Op::begin_if:
        return line("if (", in[0], ") {");
      case Op::begin_loop: {
        const std::string i = value_text(statement.results[0]);
        return line("for (", type_name(Type::index), " ", i, " = ", in[0], "; ", i, " < ", in[1],
                    "; ", i, " += ", in[2], ") {");
      }
      case Op::end:
        return line("}");
      case Op::leave_loop:
        return line("break;");
      case Op::barrier:
        return line("__syncthreads();");
      default:
        return define(statement.results[0], expression(statement, in));
    }
  }

  const Program& program_;
  std::string source_;
  std::size_t depth_ = 0;
};

}  // namespace

std::string_view cuda_c_prelude() { return kCudaPrelude; }

std::string print_cuda_c(const Program& program, std::string_view entry) {
  return CudaPrinter(program).print(entry);
}

}  // namespace taper::codegen
