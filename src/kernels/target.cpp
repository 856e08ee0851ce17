#include "kernels/simd.hpp"

#include <hwy/targets.h>

#include <array>
#include <cstdlib>
#include <string>

#include "base/fail.hpp"

namespace taper::kernels {
namespace {

Target choose_target() {
  const std::vector<Target> supported = supported_targets();
  const char* forced = std::getenv("TAPER_CPU_TARGET");
  if (forced == nullptr || *forced == '\0') return supported.back();
  std::string choices;
  for (const Target target : supported) {
    if (name(target) == forced) return target;
    choices += text(choices.empty() ? "" : ", ", name(target));
  }
  fail("TAPER_CPU_TARGET is '", forced, "', but this machine has only: ", choices);
}

}  // namespace

std::string_view name(Target target) {
  constexpr std::array<std::string_view, 3> kNames = {"baseline", "avx2", "avx512"};
  return kNames[static_cast<std::size_t>(target)];
}

std::vector<Target> supported_targets() {
  const auto available = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<Target> targets{Target::baseline};
  if ((available & HWY_AVX2) != 0) targets.push_back(Target::avx2);
  if ((available & HWY_AVX3) != 0) targets.push_back(Target::avx512);
  return targets;
}

Target active_target() {
  static const Target target = choose_target();
  return target;
}

}  // namespace taper::kernels
