#include "backends/webgpu/adapters.hpp"

#include <algorithm>
#include <charconv>
#include <numeric>
#include <vector>

#include "base/fail.hpp"

namespace taper::webgpu {

std::string Adapter::description() const {
  return text(grade == AdapterClass::software ? "software adapter " : "", model, " on ", api,
              driver.empty() ? "" : ", ", driver);
}

std::size_t pick_adapter(std::span<const Adapter> adapters, std::string_view name) {
  std::string_view api = name.substr(0, name.find(':'));
  std::string_view number = name;
  if (api == "vulkan" || api == "metal" || api == "dx12") {
    number.remove_prefix(std::min(api.size() + 1, name.size()));
  } else {
    api = {};
  }
  std::size_t wanted = 0;
  const auto [end, error] = std::from_chars(number.data(), number.data() + number.size(), wanted);
  if (!number.empty() && (error != std::errc() || end != number.data() + number.size())) {
    fail("'", name, "' is no adapter's name; expected a number, vulkan, metal or dx12");
  }
  if (adapters.empty()) fail("no Vulkan, Metal or DirectX 12 driver offers an adapter");

  std::vector<std::size_t> ranked(adapters.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, {}, [&](std::size_t i) { return adapters[i].grade; });
  std::string listed;
  for (std::size_t rank = 0; rank < ranked.size(); ++rank) {
    const Adapter& adapter = adapters[ranked[rank]];
    if ((api.empty() || adapter.api == api) && wanted-- == 0) return ranked[rank];
    listed += text(rank == 0 ? "" : "; ", "webgpu:", rank, " is ", adapter.description());
  }
  fail("there is no adapter '", name, "'; ", listed);
}

}  // namespace taper::webgpu
