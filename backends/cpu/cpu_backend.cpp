#include "backends/cpu/cpu_backend.hpp"

#include "backends/cpu/matmul.hpp"
#include "backends/cpu/matrix_ops.hpp"
#include "backends/reference/reference_backend.hpp"
#include "base/fail.hpp"
#include "kernels/target.hpp"
#include "runtime/os.hpp"

namespace taper::cpu {
namespace {

using backend::ReduceOp;
using backend::View;

class CpuBackend final : public backend::Backend {
 public:
  std::string description() const override {
    return text(runtime::os::processor_name(), ", ", kernels::name(target_));
  }
  bool supports(DType /*dtype*/) const override { return true; }

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override {
    plain_->map(expr, inputs, output);
  }

  void reduce(ReduceOp op, const View& input, const View& output) override {
    plain_->reduce(op, input, output);
  }

  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    plain_->scan(op, input, axis, output);
  }

  void gather(const View& source, int axis, const View& indices, const View& output) override {
    plain_->gather(source, axis, indices, output);
  }

  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    plain_->scatter(op, values, axis, indices, target);
  }

  void argsort(const View& input, int axis, bool descending, const View& output) override {
    plain_->argsort(input, axis, descending, output);
  }

  void matmul(const View& left, const View& right, const View& output) override {
    cpu::matmul(*this, left, right, output);
  }

  backend::Kernel prepare(const op::Composite& composite, std::span<const View> inputs) override {
    return prepare_matrix_op(*this, composite, inputs);
  }

 private:
  kernels::Target target_ = kernels::active_target();
  std::unique_ptr<backend::Backend> plain_ = reference::make_backend();
};

}  // namespace

std::unique_ptr<backend::Backend> make_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace taper::cpu
