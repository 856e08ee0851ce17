#pragma once

#include <string_view>
#include <vector>

#include "backends/cuda/card.hpp"
#include "backends/cuda/compiler.hpp"
#include "backends/cuda/transfers.hpp"
#include "codegen/driver.hpp"

namespace taper::cuda {

/// A buffer is its address on the GPU.
class CudaDriver final : public codegen::Driver {
 public:
  CudaDriver(Loader loader, std::string_view number);

  std::string description() const override;
  DeviceKind kind() const override { return DeviceKind::gpu; }
  codegen::Limits limits() const override { return {.has_math_library = true}; }

  void* allocate(std::size_t bytes) override;
  void release(void* buffer) noexcept override;
  void write(void* buffer, const void* source, std::size_t bytes) override;
  void read(const void* buffer, std::size_t offset, void* destination, std::size_t bytes) override;

  void* compile(const codegen::Program& program) override;
  void launch(void* compiled, const codegen::Arguments& arguments) override;
  void synchronize() override;

  const Card& card() const { return card_; }

 private:
  Card card_;
  Compiler compiler_;
  Transfers transfers_;
  Owned<CUmemoryPool> pool_;
  std::vector<Owned<CUmodule>> modules_;
  // Kept between launches, which then allocate nothing here.
  std::vector<std::uint64_t> values_;
  std::vector<void*> places_;
};

}  // namespace taper::cuda
