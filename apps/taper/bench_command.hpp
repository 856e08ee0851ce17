#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/taper/exit_status.hpp"
#include "apps/taper/suites/catalog.hpp"

namespace taper::app {

struct BackendsOptions {
  std::vector<std::string> arguments;  ///< All of argv, with which workers are started.
  std::optional<std::string> json;
};

ExitStatus list_backends(const BackendsOptions& options);

struct BenchOptions {
  std::vector<std::string> arguments;
  std::vector<std::string> what;
  std::vector<std::string> backends;
  std::vector<int> threads;
  CaseOptions cases;
  std::optional<double> budget;
  double timeout = 60;
  bool tune = false;
  bool list = false;
  std::optional<std::string> json;
};

/// Verifies, times and reports the cases that `options.what` names. Workers run the same command
/// line, and serve from here.
ExitStatus run_bench(const BenchOptions& options);

}  // namespace taper::app
