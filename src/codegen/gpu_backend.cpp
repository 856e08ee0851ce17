#include "codegen/gpu_backend.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/element.hpp"
#include "codegen/kernels/kernels.hpp"
#include "codegen/launch.hpp"
#include "runtime/tuner.hpp"

namespace taper::codegen {
namespace {

template <class Composite>
concept IsProduct = requires(Context& context, const Composite& composite) {
  run(context, composite, Views(), Epilogue(), View());
};

template <class Composite>
concept HasOwnKernel = requires(Context& context, const Composite& composite) {
  run(context, composite, Views(), Views());
};

bool has_kernel(const op::Composite& composite, Views inputs) {
  const Shape& shape = inputs[0].shape();
  if (const auto* softmax = std::get_if<op::Softmax>(&composite)) {
    return shape[softmax->axis] <= kLongestLine;
  }
  if (std::holds_alternative<op::LayerNorm>(composite)) return shape[1] <= kLongestLine;
  if (std::holds_alternative<op::LayerNormGradient>(composite)) {
    return shape[1] <= kLongestLine && !is_half(inputs[0].dtype);
  }
  return std::visit([]<class T>(const T&) { return IsProduct<T> || HasOwnKernel<T>; }, composite);
}

/// Whether one launch can bind them all, and up to two temporaries.
bool fit_together(const Limits& limits, std::initializer_list<Views> lists) {
  int needed = 2;
  for (const Views views : lists) {
    for (const View& view : views) needed += bindings_for(limits, view);
  }
  return needed <= limits.bindings;
}

/// A variant that ran before must not have overwritten an operand.
bool can_follow_product(const Limits& limits, Views factors, Views inputs, const View& output) {
  return std::ranges::count(inputs, output.buffer, &View::buffer) == 1 &&
         fit_together(limits, {factors, inputs});
}

}  // namespace

GpuBackend::GpuBackend(std::unique_ptr<Driver> driver) : context_(std::move(driver)) {
  if (!runtime::wants_tuning(context_.driver->kind())) return;
  const auto tuner = std::make_shared<runtime::Tuner>(context_.driver->description(), [this] {
    context_.driver->synchronize();
    return runtime::seconds_now();
  });
  context_.choose = [tuner](const Choice& choice) {
    tuner->run({choice.family, choice.dtype, choice.sizes, choice.variants}, choice.run);
  };
}

GpuBackend::~GpuBackend() = default;

std::string GpuBackend::description() const { return context_.driver->description(); }
DeviceKind GpuBackend::kind() const { return context_.driver->kind(); }

bool GpuBackend::supports(DType dtype) const {
  if (dtype == DType::i64) return context_.limits.has_i64;
  return dtype != DType::f64 || context_.limits.has_f64;
}

void* GpuBackend::allocate(std::size_t bytes) {
  const std::lock_guard lock(context_.mutex);
  return context_.allocate(bytes);
}

void GpuBackend::release(void* buffer, std::size_t /*bytes*/) noexcept {
  const std::lock_guard lock(context_.mutex);
  context_.driver->release(buffer);
}

void GpuBackend::write(void* buffer, const void* source, std::size_t bytes) {
  const std::lock_guard lock(context_.mutex);
  context_.driver->write(buffer, source, bytes);
}

void GpuBackend::read(const void* buffer, std::size_t offset, void* destination,
                      std::size_t bytes) {
  const std::lock_guard lock(context_.mutex);
  context_.driver->read(buffer, offset, destination, bytes);
}

void GpuBackend::synchronize() {
  const std::lock_guard lock(context_.mutex);
  context_.driver->synchronize();
}

void GpuBackend::map(Expr expr, Views inputs, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::map(context_, expr, inputs, output);
}

void GpuBackend::reduce(ReduceOp op, const View& input, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::reduce(context_, op, input, output);
}

void GpuBackend::scan(ReduceOp op, const View& input, int axis, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::scan(context_, op, input, axis, output);
}

void GpuBackend::gather(const View& source, int axis, const View& indices, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::gather(context_, source, axis, indices, output);
}

void GpuBackend::scatter(ScatterOp op, const View& values, int axis, const View& indices,
                         const View& target) {
  const std::lock_guard lock(context_.mutex);
  codegen::scatter(context_, op, values, axis, indices, target);
}

void GpuBackend::argsort(const View& input, int axis, bool descending, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::argsort(context_, input, axis, descending, output);
}

void GpuBackend::matmul(const View& left, const View& right, const View& output) {
  const std::lock_guard lock(context_.mutex);
  codegen::matmul(context_, left, right, {}, output);
}

backend::Kernel GpuBackend::prepare(const op::Composite& composite, Views inputs) {
  if (!has_kernel(composite, inputs)) return {};
  return [this](const op::Composite& called, Views operands, Views outputs) {
    const std::lock_guard lock(context_.mutex);
    std::visit(
        [&]<class T>(const T& op) {
          if constexpr (IsProduct<T>) run(context_, op, operands, {}, outputs[0]);
          if constexpr (HasOwnKernel<T>) run(context_, op, operands, outputs);
        },
        called);
  };
}

bool GpuBackend::map_reduce(Expr expr, Views inputs, ReduceOp op, const View& output) {
  if (!fit_together(context_.limits, {inputs})) return false;
  const std::lock_guard lock(context_.mutex);
  codegen::reduce(context_, op, expr, inputs, output);
  return true;
}

bool GpuBackend::matmul_map(const View& left, const View& right, Expr expr, Views inputs,
                            const View& output) {
  if (!can_follow_product(context_.limits, std::array{left, right}, inputs, output)) return false;
  const std::lock_guard lock(context_.mutex);
  codegen::matmul(context_, left, right, {expr, inputs}, output);
  return true;
}

bool GpuBackend::composite_map(const op::Composite& composite, Views operands, Expr expr,
                               Views inputs, const View& output) {
  if (!can_follow_product(context_.limits, operands, inputs, output)) return false;
  const std::lock_guard lock(context_.mutex);
  return std::visit(
      [&]<class T>(const T& op) {
        if constexpr (IsProduct<T>) run(context_, op, operands, {expr, inputs}, output);
        return IsProduct<T>;
      },
      composite);
}

}  // namespace taper::codegen
