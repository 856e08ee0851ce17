#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace taper::webgpu {

/// Best first.
enum class AdapterClass : std::uint8_t { discrete, integrated, other, software };

struct Adapter {
  std::string model;
  std::string driver;
  std::string_view api;  ///< "vulkan", "metal" or "dx12".
  AdapterClass grade = AdapterClass::other;

  std::string description() const;
};

/// The position of the one that `name` means: [API][:][N] is the Nth best, from 0, of that API or
/// of all. Throws if there is none.
std::size_t pick_adapter(std::span<const Adapter> adapters, std::string_view name);

}  // namespace taper::webgpu
