#include "bench/contender.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <list>

#include "base/fail.hpp"
#include "bench/peer.hpp"
#include "bench/worker.hpp"
#include "runtime/registry.hpp"
#include "tensor/device_choice.hpp"

namespace taper::bench {
namespace {

std::vector<std::string> known_names() {
  std::vector<std::string> names = backend_names();
  std::ranges::move(peer_names(), std::back_inserter(names));
  return names;
}

std::vector<Contender> examine(std::span<const std::string> names, const Launch& launch) {
  // All start before any is waited for, as a large library takes half a second to load.
  std::list<Worker> workers;
  for (const std::string& name : names) workers.emplace_back(launch, Job{.contender = name});
  std::vector<Contender> contenders;
  for (Worker& worker : workers) contenders.push_back(worker.describe());
  return contenders;
}

}  // namespace

std::vector<Contender> all_contenders(const Launch& launch) {
  return examine(known_names(), launch);
}

std::vector<Contender> choose_contenders(std::span<const std::string> names, const Launch& launch) {
  if (names.empty()) {
    std::vector<Contender> contenders = all_contenders(launch);
    std::erase_if(contenders, [](const Contender& contender) {
      return contender.name == "reference" || contender.kind == DeviceKind::software_gpu ||
             contender.status == Status::unsupported;
    });
    return contenders;
  }

  const std::vector<std::string> known = known_names();
  std::vector<std::string> distinct;
  for (const std::string& name : names) {
    const std::string device(DeviceChoice::without_suffix(name));
    const std::string full = runtime::full_device_name(device);
    if (std::ranges::count(known, full.substr(0, full.find(':'))) == 0) {
      fail(fmt::format("unknown backend '{}'; this build has {}", name, fmt::join(known, ", ")));
    }
    if (device != name && is_peer(device)) fail(name, ": only a backend has fusion, not a peer");
    if (std::ranges::count(distinct, name) == 0) distinct.push_back(name);
  }
  std::vector<Contender> contenders = examine(distinct, launch);
  for (const Contender& contender : contenders) {
    if (contender.status == Status::unsupported) fail(contender.description);
  }
  return contenders;
}

std::string_view name(DeviceKind kind) {
  constexpr std::array kNames = {"cpu", "gpu", "software gpu"};
  return kNames[static_cast<std::size_t>(kind)];
}

}  // namespace taper::bench
