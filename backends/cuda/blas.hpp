#pragma once

#include <cublasLt.h>

#include <array>
#include <map>
#include <utility>
#include <vector>

#include "backends/cuda/card.hpp"
#include "backends/cuda/gemm.hpp"
#include "codegen/context.hpp"

namespace taper::cuda {

struct BlasApi : Library {
  TAPER_CUDA_FUNCTION(status_text, cublasLtGetStatusString);
  TAPER_CUDA_FUNCTION(create, cublasLtCreate);
  TAPER_CUDA_FUNCTION(destroy, cublasLtDestroy);
  TAPER_CUDA_FUNCTION(create_operation, cublasLtMatmulDescCreate);
  TAPER_CUDA_FUNCTION(destroy_operation, cublasLtMatmulDescDestroy);
  TAPER_CUDA_FUNCTION(set_in_operation, cublasLtMatmulDescSetAttribute);
  TAPER_CUDA_FUNCTION(create_layout, cublasLtMatrixLayoutCreate);
  TAPER_CUDA_FUNCTION(destroy_layout, cublasLtMatrixLayoutDestroy);
  TAPER_CUDA_FUNCTION(set_in_layout, cublasLtMatrixLayoutSetAttribute);
  TAPER_CUDA_FUNCTION(create_preference, cublasLtMatmulPreferenceCreate);
  TAPER_CUDA_FUNCTION(destroy_preference, cublasLtMatmulPreferenceDestroy);
  TAPER_CUDA_FUNCTION(set_in_preference, cublasLtMatmulPreferenceSetAttribute);
  TAPER_CUDA_FUNCTION(suggest, cublasLtMatmulAlgoGetHeuristic);
  TAPER_CUDA_FUNCTION(multiply, cublasLtMatmul);
};

/// cuBLASLt on a card's stream. Hold the context's mutex.
class Blas {
 public:
  Blas(Loader loader, const Card& card, codegen::Context& context, bool allows_tf32);

  /// The library's best few algorithms are a Choice. False if it has none, or declines to run one.
  bool run(const Gemm& gemm);

 private:
  /// In bytes, of the left factor, the right one, the output and the bias, which has 0 if absent.
  using Alignments = std::array<std::uint32_t, 4>;

  struct Plan {
    Owned<cublasLtMatmulDesc_t> operation;
    Owned<cublasLtMatrixLayout_t> left;
    Owned<cublasLtMatrixLayout_t> right;
    Owned<cublasLtMatrixLayout_t> output;
    std::vector<cublasLtMatmulHeuristicResult_t> algorithms{};
  };

  const Plan& plan_for(const Gemm& gemm);
  Owned<cublasLtMatmulDesc_t> operation_of(const Gemm& gemm) const;
  Owned<cublasLtMatrixLayout_t> layout_of(const Gemm::Form& form, const Factor& factor,
                                          std::int64_t rows, std::int64_t columns) const;
  void find_algorithms(Plan& plan, const Alignments& alignments) const;
  void point_at_bias(cublasLtMatmulDesc_t operation, const void* bias) const;
  void check(cublasStatus_t status) const;

  BlasApi api_;
  const Card& card_;
  codegen::Context& context_;
  bool allows_tf32_;
  Owned<cublasLtHandle_t> handle_;
  Owned<void*> workspace_;
  std::map<std::pair<Gemm::Form, Alignments>, Plan> plans_;
};

}  // namespace taper::cuda
