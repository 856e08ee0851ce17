#pragma once

#include <string>
#include <string_view>

#include "taper/device.hpp"

namespace taper {

/// A device as `bench` and `check` name it: NAME+fusion does the work under compile().
struct DeviceChoice {
  static constexpr std::string_view kFusionSuffix = "+fusion";

  DeviceChoice(Device chosen) : device(chosen) {}
  explicit DeviceChoice(std::string_view name)
      : device(without_suffix(name)), is_fused(name.ends_with(kFusionSuffix)) {}

  static std::string_view without_suffix(std::string_view name) {
    if (name.ends_with(kFusionSuffix)) name.remove_suffix(kFusionSuffix.size());
    return name;
  }

  std::string name() const { return device.name() + std::string(is_fused ? kFusionSuffix : ""); }
  bool operator==(const DeviceChoice& other) const = default;

  Device device;
  bool is_fused = false;
};

}  // namespace taper
