#include "conformance/suite.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "base/fail.hpp"
#include "conformance/trial.hpp"

namespace taper::conformance {
namespace {

constexpr std::int64_t kMostElementsShown = 64;

struct Failure {
  Case check;
  std::string fault;
};

struct Tally {
  GroupResult result;
  std::optional<Failure> smallest{};
};

/// Makes sizes smaller for as long as the case still fails.
Failure shrunk(Failure failure, DeviceChoice device) {
  for (bool has_shrunk = true; has_shrunk;) {
    has_shrunk = false;
    for (const Case& smaller : smaller_cases(failure.check)) {
      const Trial trial(smaller);
      if (const auto fault = trial.is_moot() ? std::nullopt : trial.run(device)) {
        failure = {smaller, *fault};
        has_shrunk = true;
        break;
      }
    }
  }
  return failure;
}

std::string describe(const Failure& failure) {
  std::ostringstream out;
  out << failure.check << '\n' << failure.fault << '\n';
  out.precision(failure.check.dtype == DType::f64 ? 17 : 9);
  const Trial trial(failure.check);
  for (std::size_t i = 0; i < trial.inputs().size(); ++i) {
    const Tensor& input = trial.inputs()[i];
    if (!input.defined() || input.numel() == 0 || input.numel() > kMostElementsShown) continue;
    out << "input " << i << ':';
    for (const double value : input.to_vector<double>()) out << ' ' << value;
    out << '\n';
  }
  return out.str();
}

void count(Tally& tally, const Case& check, const Trial& trial, DeviceChoice choice) {
  if (!check.can_run_on(choice.device)) {
    ++tally.result.skipped;
    return;
  }
  const std::optional<std::string> fault = trial.run(choice);
  ++(fault ? tally.result.failed : tally.result.passed);
  if (fault && (!tally.smallest || check.sample.numel() < tally.smallest->check.sample.numel())) {
    tally.smallest = {check, *fault};
  }
}

}  // namespace

std::vector<std::string> group_names() {
  std::set<std::string_view> names;
  for (const Op& op : all_ops()) names.insert({op.group, op.gradient_group});
  names.erase("");
  names.erase(kNoGradient);
  return {names.begin(), names.end()};
}

std::vector<GroupResult> run_suite(std::span<const DeviceChoice> devices, const Options& options) {
  const std::vector<std::string> known = group_names();
  std::map<std::string_view, std::vector<Tally>> tallies;
  for (const std::string& group : options.groups.empty() ? known : options.groups) {
    if (!std::ranges::binary_search(known, group)) {
      fail("unknown group '", group, "'; `taper check -B reference` shows them all");
    }
    tallies[group].clear();
    for (const DeviceChoice& device : devices) tallies[group].push_back({{device.name(), group}});
  }

  double done = 0;
  for (const Op& op : all_ops()) {
    const double finished = done++ / static_cast<double>(all_ops().size());
    if (!tallies.contains(op.group) && !tallies.contains(op.gradient_group)) continue;
    if (options.on_progress) options.on_progress(std::string(op.name), finished);
    for (const Case& check : cases_of(op, options.seed)) {
      const auto row = tallies.find(check.group());
      if (row == tallies.end()) continue;
      const Trial trial(check);
      for (std::size_t i = 0; i < devices.size() && !trial.is_moot(); ++i) {
        count(row->second[i], check, trial, devices[i]);
      }
    }
  }

  std::vector<GroupResult> results;
  for (const auto& [group, row] : tallies) {
    for (std::size_t i = 0; i < devices.size(); ++i) {
      results.push_back(row[i].result);
      if (row[i].smallest) results.back().failure = describe(shrunk(*row[i].smallest, devices[i]));
    }
  }
  return results;
}

}  // namespace taper::conformance
