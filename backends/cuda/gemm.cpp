#include "backends/cuda/gemm.hpp"

#include <algorithm>
#include <cstddef>

namespace taper::cuda {
namespace {

using backend::Instruction;
using backend::MapOp;

constexpr std::int64_t kMostBatches = 65535;
constexpr std::uintptr_t kBiasAlignment = 16;

std::byte* first_byte(const View& view) {
  return static_cast<std::byte*>(view.buffer) +
         (view.layout.offset * static_cast<std::int64_t>(size_of(view.dtype)));
}

/// The one stride that walks all the axes before `end`, if there is one.
std::optional<std::int64_t> leading_stride(const View& view, int end) {
  std::int64_t stride = 0;
  std::int64_t count = 1;
  for (int axis = end - 1; axis >= 0; --axis) {
    if (view.shape()[axis] == 1) continue;
    if (count == 1) stride = view.strides()[axis];
    if (view.strides()[axis] != stride * count) return std::nullopt;
    count *= view.shape()[axis];
  }
  return stride;
}

std::optional<Factor> as_factor(const View& view) {
  const int last = view.shape().rank() - 1;
  const std::optional<std::int64_t> batch_stride = leading_stride(view, last - 1);
  if (!batch_stride || *batch_stride < 0) return std::nullopt;
  for (const bool has_dense_rows : {true, false}) {
    const int along = has_dense_rows ? last : last - 1;
    const int across = has_dense_rows ? last - 1 : last;
    const std::int64_t length = view.shape()[along];
    const std::int64_t pitch = view.shape()[across] == 1 ? length : view.strides()[across];
    if ((length == 1 || view.strides()[along] == 1) && pitch >= length && pitch <= INT32_MAX) {
      return Factor{has_dense_rows, pitch, *batch_stride};
    }
  }
  return std::nullopt;
}

/// Takes the view as the bias if it repeats one dense, aligned row.
bool take_bias(Gemm& gemm, const View& view) {
  const int last = view.shape().rank() - 1;
  const bool suits = gemm.bias == nullptr && last >= 0 && view.dtype == gemm.form.dtype &&
                     view.shape()[last] == gemm.form.columns && view.strides()[last] == 1 &&
                     leading_stride(view, last) == 0 &&
                     reinterpret_cast<std::uintptr_t>(first_byte(view)) % kBiasAlignment == 0;
  if (suits) gemm.bias = first_byte(view);
  return suits;
}

bool is_product(const Instruction& step) {
  return step.op == MapOp::input && step.operands[0] == 0;
}

/// The one instruction that uses the product, if there is just one use.
Instruction* only_user(std::vector<Instruction>& steps) {
  Instruction* user = nullptr;
  for (Instruction& step : steps) {
    for (int i = 0; i < arity(step.op); ++i) {
      if (!is_product(steps[step.operands[i]])) continue;
      if (user != nullptr) return nullptr;
      user = &step;
    }
  }
  return user;
}

}  // namespace

std::optional<Gemm> as_gemm(const View& left, const View& right, const View& output) {
  const int last = output.shape().rank() - 1;
  const std::int64_t rows = output.shape()[last - 1];
  const std::int64_t columns = output.shape()[last];
  const std::int64_t depth = left.shape()[last];
  const std::int64_t batches = output.shape().numel() / (rows * columns);
  const std::optional<Factor> first = as_factor(left);
  const std::optional<Factor> second = as_factor(right);
  if (!is_floating_point(output.dtype) || !first || !second || batches > kMostBatches ||
      std::max({rows, columns, depth}) > INT32_MAX) {
    return std::nullopt;
  }
  return Gemm{.form = {output.dtype, batches, rows, columns, depth, *first, *second},
              .left = first_byte(left),
              .right = first_byte(right),
              .output = first_byte(output)};
}

std::optional<Gemm> linear_as_gemm(std::span<const View> inputs, const View& output) {
  View x = inputs[0];
  View weight = inputs[1];
  View y = output;
  const int last = x.shape().rank() - 1;
  const std::optional<std::int64_t> row_stride = leading_stride(x, last);
  if (!row_stride) return std::nullopt;
  const std::int64_t columns = weight.shape()[0];
  const std::int64_t depth = weight.shape()[1];
  const std::int64_t rows = y.shape().numel() / columns;
  x.layout = {{rows, depth}, {*row_stride, x.strides()[last]}, x.layout.offset};
  weight.layout = {
      {depth, columns}, {weight.strides()[1], weight.strides()[0]}, weight.layout.offset};
  y.layout = {{rows, columns}, {columns, 1}, y.layout.offset};
  std::optional<Gemm> gemm = as_gemm(x, weight, y);
  if (gemm && inputs.size() > 2 && !take_bias(*gemm, inputs[2])) return std::nullopt;
  return gemm;
}

std::vector<Instruction> absorb(Gemm& gemm, backend::Expr expr, std::span<const View> inputs,
                                bool allows_activations) {
  std::vector<Instruction> steps(expr.begin(), expr.end());
  // An absorbed step becomes a load of the output, which by then holds its result.
  const Instruction loaded{MapOp::input, gemm.form.dtype};
  if (Instruction* sum = only_user(steps); sum != nullptr && sum->op == MapOp::add) {
    const Instruction& other = steps[sum->operands[is_product(steps[sum->operands[0]]) ? 1 : 0]];
    if (other.op == MapOp::input && take_bias(gemm, inputs[other.operands[0]])) *sum = loaded;
  }
  Instruction& last = steps.back();
  if (allows_activations && (last.op == MapOp::relu || last.op == MapOp::gelu) &&
      is_product(steps[last.operands[0]])) {
    gemm.form.activation = last.op == MapOp::relu ? Activation::relu : Activation::gelu;
    last = loaded;
  }
  if (is_product(last)) steps.clear();
  return steps;
}

}  // namespace taper::cuda
