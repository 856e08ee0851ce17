#pragma once

#include "runtime/fusion/trace.hpp"
#include "tensor/access.hpp"

namespace taper {

/// Where the primitive that writes `result` goes: to its device's backend, or into a trace.
class Dispatch {
 public:
  explicit Dispatch(const Tensor& result)
      : is_traced_(fusion::is_deferred(*TensorAccess::storage(result)) && fusion::is_tracing()),
        backend_(is_traced_ ? fusion::recorder() : backend_of(result)) {}

  bool is_traced() const { return is_traced_; }
  backend::Backend* operator->() const { return &backend_; }

  /// An operand or the result, as that backend takes it.
  backend::View view(const Tensor& tensor) const {
    runtime::Storage* storage = TensorAccess::storage(tensor);
    return {is_traced_ ? storage : buffer_for(*storage), tensor.dtype(),
            TensorAccess::layout(tensor)};
  }

 private:
  bool is_traced_;
  backend::Backend& backend_;
};

}  // namespace taper
