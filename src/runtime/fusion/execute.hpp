#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "runtime/fusion/plan.hpp"
#include "runtime/storage.hpp"

namespace taper::fusion {

/// Where an input of the graph is. Its layouts count from `origin`, so that one plan serves every
/// batch that is cut from a larger tensor.
struct Binding {
  void* buffer = nullptr;
  std::int64_t origin = 0;
};

struct ReturnToCache {
  void operator()(runtime::Storage* storage) const noexcept;
};
using Buffer = std::unique_ptr<runtime::Storage, ReturnToCache>;

Buffer take_buffer(runtime::DeviceState& device, std::size_t bytes);

/// Takes a binding for each value, of which only the inputs' count, and gives a buffer for each of
/// the plan's results.
std::vector<Buffer> execute(const Plan& plan, std::span<const Binding> bindings);

}  // namespace taper::fusion
