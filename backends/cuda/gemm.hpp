#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "taper/backend.hpp"

// Which products, and how much of the work after them, a BLAS library can take.
namespace taper::cuda {

using backend::View;

/// A batch of matrices in which either each row or each column is dense.
struct Factor {
  bool has_dense_rows = true;
  std::int64_t pitch = 0;  ///< From one dense line to the next.
  std::int64_t batch_stride = 0;

  auto operator<=>(const Factor& other) const = default;
};

enum class Activation : std::uint8_t { none, relu, gelu };

/// output = activation(left * right + bias), where the output is contiguous.
struct Gemm {
  struct Form {
    DType dtype = DType::f32;
    std::int64_t batches = 1;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t depth = 0;
    Factor left{};
    Factor right{};
    Activation activation = Activation::none;

    auto operator<=>(const Form& other) const = default;
  };

  Form form;
  const void* left = nullptr;
  const void* right = nullptr;
  const void* bias = nullptr;  ///< One for each column, or null.
  void* output = nullptr;
};

/// Backend::matmul's operands, unless they are integers, or their strides or sizes do not suit.
std::optional<Gemm> as_gemm(const View& left, const View& right, const View& output);
/// op::Linear's, with its bias.
std::optional<Gemm> linear_as_gemm(std::span<const View> inputs, const View& output);

/// Moves what it can from the start of Backend::matmul_map's expression into `gemm`: the addition
/// of a row, and a final relu or gelu if activations are allowed. Returns the rest, to be mapped
/// over the same inputs, or no instructions if that was all.
std::vector<backend::Instruction> absorb(Gemm& gemm, backend::Expr expr,
                                         std::span<const View> inputs, bool allows_activations);

}  // namespace taper::cuda
