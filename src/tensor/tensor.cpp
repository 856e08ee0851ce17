#include "taper/tensor.hpp"

#include <array>
#include <utility>

#include "base/fail.hpp"
#include "base/shape_math.hpp"
#include "tensor/access.hpp"
#include "tensor/checks.hpp"

namespace taper {
namespace {

runtime::Storage* retain(runtime::Storage* storage) {
  if (storage != nullptr) storage->owners.fetch_add(1, std::memory_order_relaxed);
  return storage;
}

void release(runtime::Storage* storage) {
  if (storage != nullptr && storage->owners.fetch_sub(1, std::memory_order_acq_rel) == 1) {
    storage->device->cache().put(storage);
  }
}

}  // namespace

Tensor::Tensor() noexcept = default;

Tensor::Tensor(const Tensor& other) noexcept
    : storage_(retain(other.storage_)),
      node_(other.node_),
      layout_(other.layout_),
      dtype_(other.dtype_) {}

Tensor::Tensor(Tensor&& other) noexcept
    : storage_(std::exchange(other.storage_, nullptr)),
      node_(std::move(other.node_)),
      layout_(other.layout_),
      dtype_(other.dtype_) {}

Tensor& Tensor::operator=(const Tensor& other) & noexcept {
  if (this != &other) *this = Tensor(other);
  return *this;
}

Tensor& Tensor::operator=(Tensor&& other) & noexcept {
  layout_ = other.layout_;
  dtype_ = other.dtype_;
  release(std::exchange(storage_, std::exchange(other.storage_, nullptr)));
  node_ = std::move(other.node_);
  return *this;
}

Tensor::~Tensor() { release(storage_); }

Tensor Tensor::detach() const {
  Tensor alias = *this;
  alias.node_ = nullptr;
  return alias;
}

std::int64_t Tensor::size(int axis) const { return shape()[checked_axis("size", axis, shape())]; }

Device Tensor::device() const {
  require_defined("device", *this);
  return storage_->device->handle();
}

Tensor TensorAccess::allocate(std::string_view op, const Shape& shape, DType dtype, Device device) {
  runtime::DeviceState& state = runtime::DeviceState::of(device);
  if (!state.supports(dtype)) fail(op, ": device ", device, " has no ", dtype);
  const auto bytes = static_cast<std::size_t>(checked_numel(op, shape)) * size_of(dtype);
  Tensor tensor;
  tensor.layout_ = Layout::contiguous(shape);
  tensor.dtype_ = dtype;
  try {
    tensor.storage_ = state.cache().take(bytes);
  } catch (const Error& error) {
    fail(op, ": ", error.what(), " for ", shape, " of ", dtype, " on ", device);
  }
  tensor.storage_->device = &state;
  return tensor;
}

void copy_into(const Tensor& target, const Tensor& source) {
  using backend::MapOp;
  if (target.numel() == 0) return;
  backend::View input = view_of(source);
  input.layout = broadcast_to(input.layout, target.shape());
  const std::array<backend::Instruction, 2> steps{
      {{MapOp::input, source.dtype()}, {MapOp::cast, target.dtype()}}};
  const backend::Expr expr(steps.data(), source.dtype() == target.dtype() ? 1 : 2);
  backend_of(target).map(expr, {&input, 1}, view_of(target));
}

void fill(const Tensor& target, const Scalar& value) {
  if (target.numel() == 0) return;
  const backend::Instruction constant{backend::MapOp::constant, target.dtype(), {}, value};
  backend_of(target).map({&constant, 1}, {}, view_of(target));
}

}  // namespace taper
