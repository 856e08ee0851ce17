#include "codegen/wgsl.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <utility>

#include "base/fail.hpp"

namespace taper::codegen {
namespace {

// In integer arithmetic: WGSL's own conversions may round either way and drop subnormals.
constexpr std::string_view kHalfConversions = R"(
fn from_f16(narrow: u32) -> f32 {
  let size = narrow & 0x7fffu;
  var bits = (size << 13u) + select(0x38000000u, 0x70000000u, size >= 0x7c00u);
  bits = select(bits, bitcast<u32>(f32(size) / 16777216.0), size < 0x400u);
  return bitcast<f32>(bits | ((narrow & 0x8000u) << 16u));
}
fn to_f16(x: f32) -> u32 {
  let size = bitcast<u32>(x) & 0x7fffffffu;
  var narrow = min((size - 0x37fff001u + ((size >> 13u) & 1u)) >> 13u, 0x7c00u);
  narrow = select(narrow, u32(round(abs(x) * 16777216.0)), size < 0x38800000u);
  return select(narrow, 0x7e00u, size > 0x7f800000u) | ((bitcast<u32>(x) >> 16u) & 0x8000u);
}
)";

/// $0, $1... stand for the arguments.
std::string filled_in(std::string_view pattern, const std::vector<std::string>& arguments) {
  std::string result;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    result += pattern[i] == '$' ? arguments[pattern[++i] - '0'] : std::string(1, pattern[i]);
  }
  return result;
}

/// Of the ops whose text does not depend on a type.
std::string_view wgsl_pattern(Op op) {
  constexpr std::pair<Op, std::string_view> kPatterns[] = {{Op::group_id, "Index(group)"},
                                                           {Op::thread_id, "Index(thread)"},
                                                           {Op::neg, "-$0"},
                                                           {Op::abs, "abs($0)"},
                                                           {Op::sqrt, "sqrt($0)"},
                                                           {Op::floor, "floor($0)"},
                                                           {Op::ceil, "ceil($0)"},
                                                           {Op::round, "round($0)"},
                                                           {Op::logical_not, "!$0"},
                                                           {Op::from_f16, "from_f16($0)"},
                                                           {Op::to_f16, "to_f16($0)"},
                                                           {Op::add, "$0 + $1"},
                                                           {Op::sub, "$0 - $1"},
                                                           {Op::mul, "$0 * $1"},
                                                           {Op::div, "$0 / $1"},
                                                           {Op::min, "min($0, $1)"},
                                                           {Op::max, "max($0, $1)"},
                                                           {Op::bit_and, "$0 & $1"},
                                                           {Op::bit_or, "$0 | $1"},
                                                           {Op::bit_xor, "$0 ^ $1"},
                                                           {Op::shift_left, "$0 << $1"},
                                                           {Op::shift_right, "$0 >> $1"},
                                                           {Op::eq, "$0 == $1"},
                                                           {Op::lt, "$0 < $1"},
                                                           {Op::le, "$0 <= $1"},
                                                           {Op::select, "select($2, $1, $0)"},
                                                           {Op::multiply_add, "fma($0, $1, $2)"}};
  for (const auto& [known, pattern] : kPatterns) {
    if (known == op) return pattern;
  }
  fail("WGSL has no text for op ", static_cast<int>(op));
}

std::string wgsl_type(Type type) {
  constexpr std::array kNames = {"bool", "i32", "u32", "i64", "u64", "f32", "f64", "Index"};
  return kNames[static_cast<std::size_t>(type)];
}

/// `zero` comes from memory, so no compiler can see through this.
std::string hidden_real(Type type, const std::string& bits) {
  return filled_in(type == Type::f32 ? "bitcast<f32>($0 ^ zero)" : "bitcast<f64>($0 ^ u64(zero))",
                   {bits});
}

std::string wgsl_real(Type type, double value) {
  const bool is_single = type == Type::f32;
  // No constant expression may be infinite or NaN.
  if (!std::isfinite(value)) {
    return hidden_real(
        type, is_single
                  ? std::to_string(std::bit_cast<std::uint32_t>(static_cast<float>(value))) + "u"
                  : std::to_string(std::bit_cast<std::uint64_t>(value)) + "lu");
  }
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.data(), &digits.back(), value, std::chars_format::scientific).ptr;
  return "(" + std::string(digits.data(), end) + (is_single ? "f)" : "lf)");
}

std::string wgsl_value(Value value) {
  if (value.kind == Value::Kind::local) return "v" + std::to_string(value.bits);
  if (value.kind == Value::Kind::parameter) return "p" + std::to_string(value.bits);
  if (is_real(value.type)) return wgsl_real(value.type, value.real());
  if (value.type == Type::boolean) return value.bits != 0 ? "true" : "false";
  if (value.type == Type::u64) return std::to_string(value.bits) + "lu";
  if (value.integer() == INT64_MIN) return "i64(-9223372036854775807 - 1)";
  return wgsl_type(value.type) + "(" + std::to_string(value.integer()) + ")";
}

/// A buffer is an array of words. One narrow element shares its word with others, so a store to it
/// has to be atomic.
struct Words {
  explicit Words(const Buffer& buffer)
      : bytes(std::max(4, buffer.element_bytes * buffer.lanes)),
        is_atomic(buffer.is_written && buffer.element_bytes * buffer.lanes < 4),
        type(wgsl_type(buffer.type)) {
    const int parts = bytes / std::max(4, buffer.element_bytes);
    if (parts > 1) type = "vec" + std::to_string(parts) + "<" + type + ">";
  }

  int bytes;
  bool is_atomic;
  std::string type;
};

class WgslPrinter {
 public:
  explicit WgslPrinter(const Program& program) : program_(program) {}

  std::string print() && {
    line("// $0", {std::string(program_.name)});
    line("alias Index = $0;", {program_.has_wide_index ? "i64" : "i32"});
    line("struct Parameters {");
    line("groups: u32, zero: u32,");
    for (std::size_t i = 0; i < program_.parameters.size(); ++i) {
      line("@size(8) p$0: $1,", {std::to_string(i), wgsl_type(program_.parameters[i])});
    }
    line("}");
    line("@group(0) @binding(0) var<uniform> parameters: Parameters;");
    for (std::size_t i = 0; i < program_.buffers.size(); ++i) print_buffer(i);
    for (std::size_t i = 0; i < program_.shared.size(); ++i) {
      const SharedArray& array = program_.shared[i];
      line("var<workgroup> s$0: array<$1, $2>;",
           {std::to_string(i), wgsl_type(array.type), std::to_string(array.size)});
    }
    line("@compute @workgroup_size($0)", {std::to_string(program_.group_size)});
    line(
        "fn main(@builtin(workgroup_id) id: vec3<u32>, @builtin(num_workgroups) grid: vec3<u32>, "
        "@builtin(local_invocation_index) thread: u32) {");
    line("let group = id.y * grid.x + id.x;");
    line("if (group >= parameters.groups) { return; }");
    line("let zero = parameters.zero;");
    for (std::size_t i = 0; i < program_.parameters.size(); ++i) {
      line("let p$0 = parameters.p$0;", {std::to_string(i)});
    }
    for (const Statement& statement : program_.body) print_statement(statement);
    line("}");
    if (text_.find("_f16(") != std::string::npos) text_ += kHalfConversions;
    return std::move(text_);
  }

 private:
  void line(std::string_view pattern, const std::vector<std::string>& arguments = {}) {
    if (pattern.starts_with('}')) --depth_;
    text_.append(2 * depth_, ' ').append(filled_in(pattern, arguments)).push_back('\n');
    if (pattern.ends_with('{')) ++depth_;
  }

  /// Its bindings, and functions that read and write a word in whichever holds it.
  void print_buffer(std::size_t slot) {
    const Buffer& buffer = program_.buffers[slot];
    const Words words(buffer);
    const int first = next_binding_;
    for (int piece = 0; piece < buffer.pieces; ++piece) {
      line("@group(0) @binding($0) var<storage, $1> b$0: array<$2>;",
           {std::to_string(next_binding_++), buffer.is_written ? "read_write" : "read",
            words.is_atomic ? "atomic<u32>" : words.type});
    }
    const auto print_body = [&](std::string_view access) {
      const std::uint64_t piece_words = program_.piece_bytes / words.bytes;
      for (int piece = 0; piece < buffer.pieces; ++piece) {
        const std::string word =
            filled_in("b$0[u32(at - $1)]",
                      {std::to_string(first + piece), std::to_string(piece * piece_words)});
        line(piece + 1 < buffer.pieces ? "if (at < $1) { $0 }" : "$0",
             {filled_in(access, {word}), std::to_string((piece + 1) * piece_words)});
      }
      line("}");
    };
    line("fn read$0(at: Index) -> $1 {", {std::to_string(slot), words.type});
    print_body(words.is_atomic ? "return atomicLoad(&$0);" : "return $0;");
    if (!buffer.is_written) return;
    line("fn write$0(at: Index, word: $1) {", {std::to_string(slot), words.type});
    print_body(words.is_atomic ? "atomicXor(&$0, word); return;" : "$0 = word; return;");
  }

  /// The element at an index, in a buffer of single narrow elements.
  struct Packed {
    Packed(const Buffer& buffer, const std::string& index, int slot) {
      const std::string count = std::to_string(4 / buffer.element_bytes);
      word = filled_in("$0 >> $1u", {index, buffer.element_bytes == 1 ? "2" : "1"});
      shift = filled_in("(u32($0) % $1u * $2u)",
                        {index, count, std::to_string(8 * buffer.element_bytes)});
      value = filled_in("((read$0($1) >> $2) & $3)",
                        {std::to_string(slot), word, shift, mask_of(buffer)});
    }

    std::string word;
    std::string shift;
    std::string value;
  };

  static std::string mask_of(const Buffer& buffer) {
    return buffer.element_bytes == 1 ? "0xffu" : "0xffffu";
  }

  void print_load(const Statement& load, const std::string& index) {
    const Buffer& buffer = program_.buffers[load.slot];
    const std::string first = wgsl_value(load.results[0]);
    const std::string word = filled_in("read$0($1)", {std::to_string(load.slot), index});
    if (buffer.lanes == 1) {
      return line(
          "let $0 = $1;",
          {first, buffer.element_bytes < 4 ? Packed(buffer, index, load.slot).value : word});
    }
    line("let $0_word = $1;", {first, word});
    for (int lane = 0; lane < buffer.lanes; ++lane) {
      const int byte = lane * buffer.element_bytes;
      const char* pattern = buffer.element_bytes == 1   ? "let $0 = ($1_word >> $4u) & $5;"
                            : buffer.element_bytes == 2 ? "let $0 = ($1_word[$3] >> $4u) & $5;"
                                                        : "let $0 = $1_word[$2];";
      line(pattern, {wgsl_value(load.results[lane]), first, std::to_string(lane),
                     std::to_string(byte / 4), std::to_string(byte % 4 * 8), mask_of(buffer)});
    }
  }

  void print_store(int slot, const std::vector<std::string>& operands) {
    const Buffer& buffer = program_.buffers[slot];
    const Words words(buffer);
    if (words.is_atomic) {
      // Flipping the bits that differ leaves the neighbours alone.
      const Packed old(buffer, operands[0], slot);
      return line("write$0($1, ($2 ^ $3) << $4);",
                  {std::to_string(slot), old.word, old.value, operands[1], old.shift});
    }
    const char* parts = buffer.lanes == 1           ? "$1"
                        : buffer.element_bytes == 1 ? "$1 | ($2 << 8u) | ($3 << 16u) | ($4 << 24u)"
                        : buffer.element_bytes == 2 ? "$1 | ($2 << 16u), $3 | ($4 << 16u)"
                                                    : "$1, $2, $3, $4";
    line("write$0($1, $2($3));",
         {std::to_string(slot), operands[0], words.type, filled_in(parts, operands)});
  }

  static std::string expression(const Statement& statement,
                                const std::vector<std::string>& operands) {
    const Type type = statement.results[0].type;
    const std::string slot = std::to_string(statement.slot);
    switch (statement.op) {
      case Op::convert:
        return filled_in("$0($1)", {wgsl_type(type), operands[0]});
      case Op::reinterpret:
        return filled_in("bitcast<$0>($1)", {wgsl_type(type), operands[0]});
      case Op::as_computed:
        return hidden_real(
            type, filled_in(type == Type::f32 ? "bitcast<u32>($0)" : "bitcast<u64>($0)", operands));
      case Op::load_shared:
        return filled_in("s$0[u32($1)]", {slot, operands[0]});
      case Op::read:
        return "x" + slot;
      default:
        return filled_in(wgsl_pattern(statement.op), operands);
    }
  }

  void print_statement(const Statement& statement) {
    std::vector<std::string> in;
    in.reserve(statement.operands.size());
    for (const Value operand : statement.operands) in.push_back(wgsl_value(operand));
    const std::string slot = std::to_string(statement.slot);
    switch (statement.op) {
      case Op::load:
        return print_load(statement, in[0]);
      case Op::store:
        return print_store(statement.slot, in);
      case Op::store_shared:
        return line("s$0[u32($1)] = $2;", {slot, in[0], in[1]});
      case Op::declare:
        return line("var x$0 = $1;", {slot, in[0]});
      case Op::assign:
        return line("x$0 = $1;", {slot, in[0]});
      case Op::begin_if:
        return line("if ($0) {", in);
      case Op::begin_loop:
        in.push_back(wgsl_value(statement.results[0]));
        return line("for (var $3 = $0; $3 < $1; $3 += $2) {", in);
      case Op::end:
        return line("}");
      case Op::leave_loop:
        return line("break;");
      case Op::barrier:
        return line("workgroupBarrier();");
      default:
        return line("let $0 = $1;", {wgsl_value(statement.results[0]), expression(statement, in)});
    }
  }

  const Program& program_;
  std::string text_;
  std::size_t depth_ = 0;
  int next_binding_ = 1;
};

}  // namespace

std::string print_wgsl(const Program& program) { return WgslPrinter(program).print(); }

}  // namespace taper::codegen
