#include "backends/cpu/map.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/cpu/arena.hpp"
#include "backends/cpu/map_program.hpp"
#include "backends/cpu/map_tiles.hpp"
#include "backends/cpu/walk.hpp"
#include "kernels/tensor/copy.hpp"
#include "kernels/tensor/prefetch.hpp"
#include "runtime/parallel.hpp"

namespace taper::cpu {
namespace {

using backend::Instruction;
using backend::MapOp;
using backend::View;

/// One loop over contiguous operands needs no plan. Returns false for anything else.
bool map_directly(backend::Expr expr, std::span<const View> inputs, const View& output) {
  constexpr std::int64_t kMaxRepeated = 1024;
  const Instruction& last = expr.back();
  const int operand_count = arity(last.op);
  if (operand_count == 0 || !output.layout.is_contiguous()) return false;
  const std::int64_t count = output.shape().numel();

  alignas(64) std::byte repeated[kMaxRepeated * sizeof(double)];
  bool has_constant = false;
  std::array<const void*, 3> operands{};
  for (int i = 0; i < operand_count; ++i) {
    const Instruction& operand = expr[last.operands[i]];
    if (operand.op == MapOp::input && inputs[operand.operands[0]].layout.is_contiguous()) {
      operands[i] = address(inputs[operand.operands[0]]);
    } else if (operand.op == MapOp::constant && count <= kMaxRepeated && !has_constant) {
      const ElementBytes value(operand.value, operand.dtype);
      kernels::fill(size_of(operand.dtype), value.bytes.data(), repeated, count);
      operands[i] = repeated;
      has_constant = true;
    } else {
      return false;
    }
  }
  const kernels::MapLoop loop = loop_for(last, expr[last.operands[operand_count - 1]].dtype);
  if (loop == nullptr) return false;
  if (count <= kGrain) {
    loop(operands.data(), address(output), count);
    return true;
  }

  runtime::parallel_for(count, kGrain / 2, [&](std::int64_t begin, std::int64_t end) {
    std::array<const void*, 3> part{};
    for (int i = 0; i < operand_count; ++i) {
      part[i] = address(inputs[expr[last.operands[i]].operands[0]], begin);
    }
    loop(part.data(), address(output, begin), end - begin);
  });
  return true;
}

/// Whether the output is better written without being read into the caches first. Where
/// prefetching pays, that hides the read.
bool is_beyond_caches(backend::Expr expr, std::span<const View> inputs, const View& output) {
  // With an operand of its size, such a result fills a last-level cache of 32 MiB.
  constexpr std::int64_t kElements = (std::int64_t{16} << 20) / sizeof(float);
  return output.shape().numel() >= kElements && output.dtype == DType::f32 &&
         arity(expr.back().op) > 0 && kernels::can_link(expr.back().op) &&
         output.layout.is_contiguous() && !kernels::streams_gain_by_prefetch() &&
         std::ranges::count(inputs, output.buffer, &View::buffer) == 0;
}

}  // namespace

void map(backend::Expr expr, std::span<const View> inputs, const View& output) {
  const bool is_distant = is_beyond_caches(expr, inputs, output);
  if (!is_distant && map_directly(expr, inputs, output)) return;
  Arena<4096> arena;
  map_in_tiles(MapProgram(expr, inputs.size(), arena.memory, is_distant), inputs, output);
}

void copy(const View& source, const View& target) {
  const std::array expr = {Instruction{.op = MapOp::input, .dtype = source.dtype},
                           Instruction{.op = MapOp::cast, .dtype = target.dtype}};
  map(std::span(expr).first(source.dtype == target.dtype ? 1 : 2), {&source, 1}, target);
}

void copy_memory(const void* source, void* target, std::size_t bytes) {
  const auto copy_part = [&](std::int64_t begin, std::int64_t end) {
    std::memcpy(static_cast<std::byte*>(target) + begin,
                static_cast<const std::byte*>(source) + begin, end - begin);
  };
  runtime::parallel_for(static_cast<std::int64_t>(bytes), kGrain * 8, copy_part);
}

}  // namespace taper::cpu
