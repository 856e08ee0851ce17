#pragma once

#include <cstddef>
#include <memory>

#include "base/function_ref.hpp"
#include "taper/backend.hpp"

namespace taper::cpu {

/// An operand in the form that a kernel needs. It owns memory only where it had to be a copy.
class Temporary {
 public:
  /// Contiguous and uninitialised.
  Temporary(backend::Backend& backend, DType dtype, const Shape& shape);

  /// `source` itself if it is contiguous, and otherwise a copy that is.
  static Temporary contiguous(backend::Backend& backend, const backend::View& source);

  /// `source` as f32. Its broadcast axes stay broadcast.
  static Temporary widened(backend::Backend& backend, const backend::View& source);

  const backend::View& view() const { return view_; }
  template <class T>
  T* data() const {
    return view_.data<T>();
  }

 private:
  struct Release {
    backend::Backend* backend;
    std::size_t bytes;
    void operator()(void* buffer) const { backend->release(buffer, bytes); }
  };

  explicit Temporary(const backend::View& borrowed) : view_(borrowed) {}

  backend::View view_;
  std::unique_ptr<void, Release> memory_;
};

using SingleOutputKernel =
    FunctionRef<void(std::span<const backend::View> inputs, const backend::View& output)>;
using ManyOutputKernel = FunctionRef<void(std::span<const backend::View> inputs,
                                          std::span<const backend::View> outputs)>;

/// Runs `kernel`; for f16 and bf16, on f32 copies, so that the result is rounded once.
void run_widened(backend::Backend& backend, std::span<const backend::View> inputs,
                 const backend::View& output, SingleOutputKernel kernel);
void run_widened(backend::Backend& backend, std::span<const backend::View> inputs,
                 std::span<const backend::View> outputs, ManyOutputKernel kernel);

}  // namespace taper::cpu
