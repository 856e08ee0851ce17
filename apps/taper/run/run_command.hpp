#pragma once

#include <optional>
#include <string>
#include <vector>

#include "apps/taper/exit_status.hpp"

namespace taper::app {

struct RunOptions {
  std::string model;
  std::vector<std::string> inputs;
  std::string output;
  std::string backend = "cpu";
  int block = 512;
  std::vector<double> knobs;
  bool no_prewarm = false;
  std::optional<double> model_rate;
  std::optional<double> size;
};

ExitStatus run_command(const RunOptions& options);

}  // namespace taper::app
