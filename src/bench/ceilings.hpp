#pragma once

#include <map>
#include <optional>
#include <utility>

#include "bench/case.hpp"
#include "bench/channel.hpp"
#include "bench/result.hpp"

namespace taper::bench {

/// The best rates that this processor reaches on loops that do nothing else. Each is measured when
/// first needed or passed, for about `effort`, and no worker may be running then.
class Ceilings {
 public:
  explicit Ceilings(Seconds effort) : effort_(effort) {}

  /// Nothing for a case that counts neither arithmetic nor bytes.
  std::optional<CeilingShare> share(const Case& work, int threads, double call_ns);

 private:
  double flops_per_second(int threads) const;
  /// Over a working set of this size, so that a case that fits a cache is held to the cache's rate.
  double bytes_per_second(double bytes, int threads) const;

  Seconds effort_;
  std::map<int, double> arithmetic_;
  std::map<std::pair<double, int>, double> memory_;
};

}  // namespace taper::bench
