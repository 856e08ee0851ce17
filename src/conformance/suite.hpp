#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tensor/device_choice.hpp"

// The suite that any backend must pass.
namespace taper::conformance {

struct Options {
  /// By default all.
  std::vector<std::string> groups{};
  std::uint64_t seed = 1;
  /// Called before each op, with the share of the ops that is done.
  std::function<void(const std::string& op, double finished)> on_progress{};
};

struct GroupResult {
  std::string backend;
  std::string group;
  int passed = 0;
  int failed = 0;
  /// Cases in a dtype that the backend lacks.
  int skipped = 0;
  /// The smallest failing case that was found, with its seed, fault and inputs, on several lines.
  std::string failure{};
};

/// In alphabetical order.
std::vector<std::string> group_names();

/// A result for each group and, within it, each device. Throws for a group that does not exist.
std::vector<GroupResult> run_suite(std::span<const DeviceChoice> devices,
                                   const Options& options = {});

}  // namespace taper::conformance
