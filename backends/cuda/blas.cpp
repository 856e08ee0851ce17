#include "backends/cuda/blas.hpp"

#include <bit>

#include "base/fail.hpp"

// The library's matrices are column-major, so it sees each of ours transposed, and is asked for
// output' = right' * left'. Its bias runs down a column, which is along one of our rows.
namespace taper::cuda {
namespace {

/// What NVIDIA advises for Hopper; earlier GPUs want less.
constexpr std::uint64_t kWorkspaceBytes = std::uint64_t{32} << 20U;
constexpr std::size_t kMostPlans = 1024;
constexpr std::array<std::string_view, 4> kRanks{"first", "second", "third", "fourth"};

/// The library may turn down an algorithm that it suggested. It has then queued no work.
struct Declined : Error {
  Declined() : Error("cuBLASLt does not support this product") {}
};

cudaDataType data_type(DType dtype) {
  if (dtype == DType::f16) return CUDA_R_16F;
  if (dtype == DType::bf16) return CUDA_R_16BF;
  return dtype == DType::f64 ? CUDA_R_64F : CUDA_R_32F;
}

cublasLtEpilogue_t epilogue_of(const Gemm& gemm) {
  const bool has_bias = gemm.bias != nullptr;
  if (gemm.form.activation == Activation::relu) {
    return has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  }
  if (gemm.form.activation == Activation::gelu) {
    return has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  }
  return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

/// That every matrix of a batch has, up to the 256 bytes beyond which the library does not care.
std::uint32_t alignment_of(const void* first, std::int64_t batch_stride, DType dtype) {
  const std::uint64_t step = static_cast<std::uint64_t>(batch_stride) * size_of(dtype);
  return 1U << std::countr_zero(address_of(first) | step | 256U);
}

/// Sets an attribute, of any of the library's objects, whose type must be exactly that of `value`.
template <class Setter, class Object, class Attribute, class T>
cublasStatus_t set(Setter setter, Object object, Attribute attribute, const T& value) {
  return setter(object, attribute, static_cast<const void*>(&value), sizeof(T));
}

}  // namespace

Blas::Blas(Loader loader, const Card& card, codegen::Context& context, bool allows_tf32)
    : api_{{loader, text("libcublasLt.so.", CUBLAS_VER_MAJOR)}},
      card_(card),
      context_(context),
      allows_tf32_(allows_tf32) {
  const Card::Current current(card_);
  cublasLtHandle_t handle = nullptr;
  check(api_.create(&handle));
  handle_ = card_.own(handle, api_.destroy);
  workspace_ = {context_.allocate(kWorkspaceBytes),
                [this](void* buffer) { context_.driver->release(buffer); }};
}

bool Blas::run(const Gemm& gemm) {
  const Card::Current current(card_);
  const Plan& plan = plan_for(gemm);
  if (plan.algorithms.empty()) return false;
  point_at_bias(plan.operation.get(), gemm.bias);

  static constexpr std::array<float, 2> kSingles{1, 0};
  static constexpr std::array<double, 2> kDoubles{1, 0};
  const Gemm::Form& form = gemm.form;
  const auto scale = [&](std::size_t i) {
    return form.dtype == DType::f64 ? static_cast<const void*>(&kDoubles[i]) : &kSingles[i];
  };
  const auto multiply = [&](std::size_t rank) {
    const cublasStatus_t status = api_.multiply(
        handle_.get(), plan.operation.get(), scale(0), gemm.right, plan.right.get(), gemm.left,
        plan.left.get(), scale(1), gemm.output, plan.output.get(), gemm.output, plan.output.get(),
        &plan.algorithms[rank].algo, workspace_.get(), kWorkspaceBytes, card_.stream());
    if (status == CUBLAS_STATUS_NOT_SUPPORTED) throw Declined();
    check(status);
  };
  const std::array<std::int64_t, 7> sizes{form.batches,
                                          form.rows,
                                          form.columns,
                                          form.depth,
                                          form.left.has_dense_rows ? 1 : 0,
                                          form.right.has_dense_rows ? 1 : 0,
                                          epilogue_of(gemm)};
  try {
    context_.choose({allows_tf32_ ? "cublaslt_tf32" : "cublaslt", form.dtype, sizes,
                     std::span(kRanks).first(plan.algorithms.size()), multiply});
  } catch (const Declined&) {
    return false;
  }
  return true;
}

const Blas::Plan& Blas::plan_for(const Gemm& gemm) {
  const Gemm::Form& form = gemm.form;
  const Factor output{true, form.columns, form.batches > 1 ? form.rows * form.columns : 0};
  const Alignments alignments{alignment_of(gemm.left, form.left.batch_stride, form.dtype),
                              alignment_of(gemm.right, form.right.batch_stride, form.dtype),
                              alignment_of(gemm.output, output.batch_stride, form.dtype),
                              gemm.bias != nullptr ? alignment_of(gemm.bias, 0, form.dtype) : 0};
  const std::pair key(form, alignments);
  if (const auto known = plans_.find(key); known != plans_.end()) return known->second;

  Plan plan{operation_of(gemm), layout_of(form, form.left, form.rows, form.depth),
            layout_of(form, form.right, form.depth, form.columns),
            layout_of(form, output, form.rows, form.columns)};
  find_algorithms(plan, alignments);
  if (plans_.size() == kMostPlans) plans_.clear();
  return plans_.emplace(key, std::move(plan)).first->second;
}

Owned<cublasLtMatmulDesc_t> Blas::operation_of(const Gemm& gemm) const {
  const Gemm::Form& form = gemm.form;
  const bool is_double = form.dtype == DType::f64;
  const cublasComputeType_t single =
      allows_tf32_ && form.dtype == DType::f32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  cublasLtMatmulDesc_t operation = nullptr;
  check(api_.create_operation(&operation, is_double ? CUBLAS_COMPUTE_64F : single,
                              is_double ? CUDA_R_64F : CUDA_R_32F));
  Owned<cublasLtMatmulDesc_t> owner(operation, api_.destroy_operation);
  const auto turn = [](const Factor& factor) -> std::int32_t {
    return factor.has_dense_rows ? CUBLAS_OP_N : CUBLAS_OP_T;
  };
  check(set(api_.set_in_operation, operation, CUBLASLT_MATMUL_DESC_TRANSA, turn(form.right)));
  check(set(api_.set_in_operation, operation, CUBLASLT_MATMUL_DESC_TRANSB, turn(form.left)));
  check(set(api_.set_in_operation, operation, CUBLASLT_MATMUL_DESC_EPILOGUE,
            static_cast<std::uint32_t>(epilogue_of(gemm))));
  point_at_bias(operation, gemm.bias);
  return owner;
}

void Blas::point_at_bias(cublasLtMatmulDesc_t operation, const void* bias) const {
  if (bias == nullptr) return;
  check(set(api_.set_in_operation, operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias));
}

Owned<cublasLtMatrixLayout_t> Blas::layout_of(const Gemm::Form& form, const Factor& factor,
                                              std::int64_t rows, std::int64_t columns) const {
  // A dense line is what the library calls a column.
  const std::int64_t length = factor.has_dense_rows ? columns : rows;
  const std::int64_t lines = factor.has_dense_rows ? rows : columns;
  cublasLtMatrixLayout_t layout = nullptr;
  check(api_.create_layout(&layout, data_type(form.dtype), length, lines, factor.pitch));
  Owned<cublasLtMatrixLayout_t> owner(layout, api_.destroy_layout);
  if (form.batches == 1) return owner;
  check(set(api_.set_in_layout, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
            static_cast<std::int32_t>(form.batches)));
  check(set(api_.set_in_layout, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
            factor.batch_stride));
  return owner;
}

void Blas::find_algorithms(Plan& plan, const Alignments& alignments) const {
  cublasLtMatmulPreference_t preference = nullptr;
  check(api_.create_preference(&preference));
  const Owned<cublasLtMatmulPreference_t> owner(preference, api_.destroy_preference);
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(set(api_.set_in_preference, preference, attribute, value));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kWorkspaceBytes);
  // The other schemes round partial sums to f16 or bf16, or add them in no fixed order.
  prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
         static_cast<std::uint32_t>(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignments[1]);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignments[0]);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, alignments[2]);
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, alignments[2]);

  plan.algorithms.resize(kRanks.size());
  int count = 0;
  const cublasStatus_t status =
      api_.suggest(handle_.get(), plan.operation.get(), plan.right.get(), plan.left.get(),
                   plan.output.get(), plan.output.get(), preference,
                   static_cast<int>(kRanks.size()), plan.algorithms.data(), &count);
  if (status != CUBLAS_STATUS_NOT_SUPPORTED) check(status);
  plan.algorithms.resize(status == CUBLAS_STATUS_SUCCESS ? count : 0);
}

void Blas::check(cublasStatus_t status) const {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_ALLOC_FAILED) fail("out of device memory: cuBLASLt has no room");
  // The library's status does not tell a lost device, but the driver's does.
  context_.driver->synchronize();
  fail("cuBLASLt failed: ", api_.status_text(status));
}

}  // namespace taper::cuda
