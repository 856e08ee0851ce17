#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <unordered_map>

#include "runtime/fusion/plan.hpp"
#include "runtime/fusion/signature.hpp"

namespace taper::fusion {

/// Plans by the signatures of their graphs. Past either limit, the one that has gone longest
/// without use is dropped. The caller locks.
class PlanCache {
 public:
  static constexpr std::size_t kMaxPlans = 512;
  /// Of all the signatures, to which the sizes of the plans are in proportion.
  static constexpr std::size_t kMaxBytes = std::size_t{8} << 20U;

  /// Null if there is none.
  std::shared_ptr<const Plan> find(const Signature& signature);
  void insert(Signature signature, std::shared_ptr<const Plan> plan);

 private:
  using Recency = std::list<const Signature*>;
  struct Entry {
    std::shared_ptr<const Plan> plan;
    Recency::iterator place;
  };

  std::unordered_map<Signature, Entry, Signature::Hash> entries_;
  Recency recency_;  ///< The latest first.
  std::size_t bytes_ = 0;
};

}  // namespace taper::fusion
