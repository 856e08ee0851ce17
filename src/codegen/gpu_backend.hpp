#pragma once

#include <memory>

#include "codegen/context.hpp"
#include "taper/backend.hpp"

namespace taper::codegen {

/// A whole backend, given a driver. Derive from it to give some calls to a vendor's library.
class GpuBackend : public backend::Backend {
 public:
  explicit GpuBackend(std::unique_ptr<Driver> driver);
  ~GpuBackend() override;

  Context& context() { return context_; }

  std::string description() const override;
  bool supports(DType dtype) const override;
  DeviceKind kind() const override;

  void* allocate(std::size_t bytes) override;
  void release(void* buffer, std::size_t bytes) noexcept override;
  void write(void* buffer, const void* source, std::size_t bytes) override;
  void read(const void* buffer, std::size_t offset, void* destination, std::size_t bytes) override;
  void synchronize() override;

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override;
  void reduce(backend::ReduceOp op, const View& input, const View& output) override;
  void scan(backend::ReduceOp op, const View& input, int axis, const View& output) override;
  void gather(const View& source, int axis, const View& indices, const View& output) override;
  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override;
  void argsort(const View& input, int axis, bool descending, const View& output) override;
  void matmul(const View& left, const View& right, const View& output) override;
  backend::Kernel prepare(const op::Composite& composite, std::span<const View> inputs) override;

  bool map_reduce(backend::Expr expr, std::span<const View> inputs, backend::ReduceOp op,
                  const View& output) override;
  bool matmul_map(const View& left, const View& right, backend::Expr expr,
                  std::span<const View> inputs, const View& output) override;
  bool composite_map(const op::Composite& composite, std::span<const View> operands,
                     backend::Expr expr, std::span<const View> inputs, const View& output) override;

 private:
  Context context_;
};

}  // namespace taper::codegen
