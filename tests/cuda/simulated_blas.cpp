#include <cublasLt.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <utility>

#include "base/element.hpp"
#include "tests/cuda/simulator.hpp"

namespace taper::test {
namespace {

/// Any of the library's objects. An attribute that was never set is 0.
using Attributes = std::map<int, std::int64_t>;
constexpr int kCompute = CUBLASLT_MATMUL_DESC_COMPUTE_TYPE;
constexpr int kType = CUBLASLT_MATRIX_LAYOUT_TYPE;
constexpr int kRows = CUBLASLT_MATRIX_LAYOUT_ROWS;
constexpr int kColumns = CUBLASLT_MATRIX_LAYOUT_COLS;
constexpr int kPitch = CUBLASLT_MATRIX_LAYOUT_LD;
constexpr int kBatches = CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT;

Attributes& attributes_of(void* object) { return *static_cast<Attributes*>(object); }

template <class Handle>
cublasStatus_t create(Handle* handle, const Attributes& attributes) {
  *handle = reinterpret_cast<Handle>(new Attributes(attributes));
  return CUBLAS_STATUS_SUCCESS;
}

constexpr auto kDestroys = [](auto object) {
  delete &attributes_of(object);
  return CUBLAS_STATUS_SUCCESS;
};

/// Only attribute kLong has 8 bytes, of those that the backend uses.
template <int kLong>
constexpr auto kSets = [](auto object, auto attribute, const void* value, std::size_t bytes) {
  if (bytes != (attribute == kLong ? 8 : 4)) return CUBLAS_STATUS_INVALID_VALUE;
  std::memcpy(&(attributes_of(object)[attribute] = 0), value, bytes);
  return CUBLAS_STATUS_SUCCESS;
};

/// Column-major, and seen transposed or not.
struct Matrices {
  Matrices(const void* first, cublasLtMatrixLayout_t layout, bool transposed)
      : data(const_cast<void*>(first)),
        rows(attributes_of(layout)[transposed ? kColumns : kRows]),
        columns(attributes_of(layout)[transposed ? kRows : kColumns]),
        row_step(transposed ? attributes_of(layout)[kPitch] : 1),
        column_step(transposed ? 1 : attributes_of(layout)[kPitch]),
        batches(attributes_of(layout)[kBatches]),
        batch_step(attributes_of(layout)[CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET]) {}

  template <class T>
  T& at(std::int64_t batch, std::int64_t row, std::int64_t column) const {
    return static_cast<T*>(data)[(batch * batch_step) + (row * row_step) + (column * column_step)];
  }

  void* data;
  std::int64_t rows, columns, row_step, column_step, batches, batch_step;
};

double activated(std::uint32_t epilogue, double x) {
  if ((epilogue & CUBLASLT_EPILOGUE_RELU) != 0) return std::fmax(x, 0);
  if ((epilogue & CUBLASLT_EPILOGUE_GELU) == 0) return x;
  return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + (0.044715 * x * x * x))));
}

/// d = activation(alpha a b + bias), where beta is 0.
template <class T>
void compute(double alpha, const Matrices& a, const Matrices& b, const void* bias,
             std::uint32_t epilogue, const Matrices& d) {
  for (std::int64_t place = 0; place < d.batches * d.rows * d.columns; ++place) {
    const std::int64_t batch = place / (d.rows * d.columns);
    const std::int64_t row = place % d.rows;
    const std::int64_t column = place / d.rows % d.columns;
    double sum = 0;
    for (std::int64_t k = 0; k < a.columns; ++k) {
      sum += alpha * convert<double>(a.at<T>(batch, row, k)) *
             convert<double>(b.at<T>(batch, k, column));
    }
    if ((epilogue & CUBLASLT_EPILOGUE_BIAS) != 0)
      sum += convert<double>(static_cast<const T*>(bias)[row]);
    d.at<T>(batch, row, column) = convert<T>(activated(epilogue, sum));
  }
}

cublasStatus_t multiply(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t description,
                        const void* alpha, const void* first, cublasLtMatrixLayout_t first_layout,
                        const void* second, cublasLtMatrixLayout_t second_layout, const void* beta,
                        const void* /*addend*/, cublasLtMatrixLayout_t /*addend_layout*/,
                        void* output, cublasLtMatrixLayout_t output_layout,
                        const cublasLtMatmulAlgo_t* /*algorithm*/, void* /*workspace*/,
                        std::size_t /*workspace_bytes*/, cudaStream_t /*stream*/) {
  if (!simulator().runs_suggestions) return CUBLAS_STATUS_NOT_SUPPORTED;
  Attributes& operation = attributes_of(description);
  const Matrices a(first, first_layout, operation[CUBLASLT_MATMUL_DESC_TRANSA] == CUBLAS_OP_T);
  const Matrices b(second, second_layout, operation[CUBLASLT_MATMUL_DESC_TRANSB] == CUBLAS_OP_T);
  const Matrices d(output, output_layout, false);
  const auto scale = [&](const void* value) {
    return operation[kCompute] == CUBLAS_COMPUTE_64F ? *static_cast<const double*>(value)
                                                     : *static_cast<const float*>(value);
  };
  if (a.rows != d.rows || b.columns != d.columns || a.columns != b.rows || a.batches != d.batches ||
      b.batches != d.batches || scale(beta) != 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const std::map<std::int64_t, decltype(&compute<float>)> by_type{{CUDA_R_32F, compute<float>},
                                                                  {CUDA_R_64F, compute<double>},
                                                                  {CUDA_R_16F, compute<Half>},
                                                                  {CUDA_R_16BF, compute<BFloat16>}};
  ++simulator().products;
  simulator().compute_type = static_cast<int>(operation[kCompute]);
  simulator().epilogue = static_cast<std::uint32_t>(operation[CUBLASLT_MATMUL_DESC_EPILOGUE]);
  const auto work =
      std::bind_front(by_type.at(attributes_of(output_layout)[kType]), scale(alpha), a, b,
                      std::bit_cast<const void*>(operation[CUBLASLT_MATMUL_DESC_BIAS_POINTER]),
                      simulator().epilogue, d);
  return enqueue(work) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t suggest(cublasLtHandle_t /*handle*/, cublasLtMatmulDesc_t operation,
                       cublasLtMatrixLayout_t /*a*/, cublasLtMatrixLayout_t /*b*/,
                       cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t /*d*/,
                       cublasLtMatmulPreference_t /*preference*/, int most,
                       cublasLtMatmulHeuristicResult_t* /*results*/, int* count) {
  const bool is_plain =
      attributes_of(operation)[CUBLASLT_MATMUL_DESC_EPILOGUE] == CUBLASLT_EPILOGUE_DEFAULT;
  if (!is_plain && !simulator().has_epilogues) return CUBLAS_STATUS_NOT_SUPPORTED;
  *count = std::min(most, simulator().algorithms);
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

Functions blas_functions() {
  constexpr auto kCreates = [](auto* handle) { return create(handle, {}); };
  return {TAPER_SIMULATE(cublasLtGetStatusString, [](cublasStatus_t) { return "simulated"; }),
          TAPER_SIMULATE(cublasLtCreate, kCreates),
          TAPER_SIMULATE(cublasLtDestroy, kDestroys),
          TAPER_SIMULATE(cublasLtMatmulDescCreate,
                         [](auto* handle, auto compute_type, auto /*scale_type*/) {
                           return create(handle, {{kCompute, compute_type}});
                         }),
          TAPER_SIMULATE(cublasLtMatmulDescDestroy, kDestroys),
          TAPER_SIMULATE(cublasLtMatmulDescSetAttribute, kSets<CUBLASLT_MATMUL_DESC_BIAS_POINTER>),
          TAPER_SIMULATE(cublasLtMatrixLayoutCreate,
                         [](auto* handle, auto type, auto rows, auto columns, auto pitch) {
                           if (std::cmp_less(pitch, rows)) return CUBLAS_STATUS_INVALID_VALUE;
                           return create(handle, {{kType, type},
                                                  {kRows, rows},
                                                  {kColumns, columns},
                                                  {kPitch, pitch},
                                                  {kBatches, 1}});
                         }),
          TAPER_SIMULATE(cublasLtMatrixLayoutDestroy, kDestroys),
          TAPER_SIMULATE(cublasLtMatrixLayoutSetAttribute,
                         kSets<CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET>),
          TAPER_SIMULATE(cublasLtMatmulPreferenceCreate, kCreates),
          TAPER_SIMULATE(cublasLtMatmulPreferenceDestroy, kDestroys),
          TAPER_SIMULATE(cublasLtMatmulPreferenceSetAttribute,
                         kSets<CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES>),
          TAPER_SIMULATE(cublasLtMatmulAlgoGetHeuristic, suggest),
          TAPER_SIMULATE(cublasLtMatmul, multiply)};
}

}  // namespace taper::test
