#pragma once

#include <cstdint>

#include "conformance/case.hpp"

namespace taper::conformance {

Device reference_device();

/// The case's inputs, on `reference`. They depend on nothing but the case.
Tensors inputs_of(const Case& check);

/// The values that `array` states, on `reference`, in its own dtype or else this one.
Tensor literal(const Array& array, DType dtype);

/// The gradient that flows into a result: values from -1 to 1 that every float dtype holds exactly.
Tensor gradient_for(const Tensor& result, std::uint64_t seed);

/// A copy of an input on a device, laid out as the case asks. Only views are taken there, so no
/// kernel of that backend has a part in it.
Tensor place(const Tensor& input, std::size_t position, const Case& check, Device device);

}  // namespace taper::conformance
