#pragma once

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "conformance/sample.hpp"

namespace taper::test {

/// conformance::Call, with LibTorch's tensors.
struct TorchCall : conformance::Settings {
  std::vector<at::Tensor> inputs{};
  at::ScalarType dtype = at::kDouble;
  std::uint64_t seed = 0;

  at::Tensor operator[](std::size_t i) const {
    return i < inputs.size() ? inputs[i] : at::Tensor();
  }
};

struct TorchResults {
  TorchResults(const at::Tensor& tensor) : tensors{tensor} {}
  TorchResults(const std::tuple<at::Tensor, at::Tensor>& pair)
      : tensors{std::get<0>(pair), std::get<1>(pair)} {}
  TorchResults(std::vector<at::Tensor> several) : tensors(std::move(several)) {}

  std::vector<at::Tensor> tensors;
};

using TorchFunction = TorchResults (*)(const TorchCall&);

/// What the op of a record is in LibTorch's own ops, or null.
TorchFunction torch_equivalent(std::string_view op);

at::ScalarType scalar_type(DType dtype);

}  // namespace taper::test
