#include "tests/fusion/logged_device.hpp"

#include <algorithm>

#include "backends/cpu/cpu_backend.hpp"

namespace taper::test {
namespace {

using backend::Expr;
using backend::ReduceOp;
using backend::View;
using Views = std::span<const View>;

Work work;
std::ptrdiff_t bytes_in_use = 0;

bool note(const char* call, Expr expr = {}) {
  work.calls += (work.calls.empty() ? "" : " ") + std::string(call);
  work.steps += std::ranges::count_if(expr, [](const auto& step) { return arity(step.op) > 0; });
  return true;
}

class Logged final : public backend::Backend {
 public:
  std::string description() const override { return "logged"; }
  bool supports(DType /*dtype*/) const override { return true; }

  void* allocate(std::size_t bytes) override {
    void* buffer = cpu_->allocate(bytes);
    bytes_in_use += static_cast<std::ptrdiff_t>(bytes);
    work.peak_bytes = std::max(work.peak_bytes, bytes_in_use);
    return buffer;
  }
  void release(void* buffer, std::size_t bytes) noexcept override {
    bytes_in_use -= static_cast<std::ptrdiff_t>(bytes);
    cpu_->release(buffer, bytes);
  }

  void map(Expr expr, Views inputs, const View& output) override {
    note("map", expr);
    cpu_->map(expr, inputs, output);
  }
  void reduce(ReduceOp op, const View& input, const View& output) override {
    note("reduce");
    cpu_->reduce(op, input, output);
  }
  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    note("scan");
    cpu_->scan(op, input, axis, output);
  }
  void gather(const View& source, int axis, const View& indices, const View& output) override {
    note("gather");
    cpu_->gather(source, axis, indices, output);
  }
  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    note("scatter");
    cpu_->scatter(op, values, axis, indices, target);
  }
  void argsort(const View& input, int axis, bool descending, const View& output) override {
    note("argsort");
    cpu_->argsort(input, axis, descending, output);
  }
  void matmul(const View& left, const View& right, const View& output) override {
    note("matmul");
    cpu_->matmul(left, right, output);
  }

  backend::Kernel prepare(const op::Composite& composite, Views inputs) override {
    const backend::Kernel kernel = cpu_->prepare(composite, inputs);
    if (!kernel) return {};
    return [kernel](const op::Composite& op, Views operands, Views results) {
      note("composite");
      kernel(op, operands, results);
    };
  }

  bool map_reduce(Expr expr, Views inputs, ReduceOp op, const View& output) override {
    return cpu_->map_reduce(expr, inputs, op, output) && note("map_reduce", expr);
  }
  bool matmul_map(const View& left, const View& right, Expr expr, Views inputs,
                  const View& output) override {
    return cpu_->matmul_map(left, right, expr, inputs, output) && note("matmul_map", expr);
  }
  bool composite_map(const op::Composite& composite, Views operands, Expr expr, Views inputs,
                     const View& output) override {
    return cpu_->composite_map(composite, operands, expr, inputs, output) &&
           note("composite_map", expr);
  }

 private:
  std::unique_ptr<backend::Backend> cpu_ = cpu::make_backend();
};

}  // namespace

Device logged_device() {
  static const Device device = [] {
    backend::register_backend("logged",
                              [](const char*) -> backend::Backend* { return new Logged; });
    const Device logged("logged");
    logged.set_cache_limit(0);
    return logged;
  }();
  return device;
}

Work work_of(const std::function<void()>& action) {
  work = {};
  bytes_in_use = 0;
  action();
  return work;
}

}  // namespace taper::test
