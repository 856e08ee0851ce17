#include "runtime/fusion/plan_cache.hpp"

#include <utility>

namespace taper::fusion {

std::shared_ptr<const Plan> PlanCache::find(const Signature& signature) {
  const auto found = entries_.find(signature);
  if (found == entries_.end()) return nullptr;
  recency_.splice(recency_.begin(), recency_, found->second.place);
  return found->second.plan;
}

void PlanCache::insert(Signature signature, std::shared_ptr<const Plan> plan) {
  if (signature.bytes() > kMaxBytes) return;
  Recency place(1);
  const auto [entry, is_new] =
      entries_.try_emplace(std::move(signature), Entry{std::move(plan), place.begin()});
  if (!is_new) return;
  place.front() = &entry->first;
  recency_.splice(recency_.begin(), place);
  bytes_ += entry->first.bytes();

  while (entries_.size() > kMaxPlans || bytes_ > kMaxBytes) {
    bytes_ -= recency_.back()->bytes();
    entries_.erase(entries_.find(*recency_.back()));
    recency_.pop_back();
  }
}

}  // namespace taper::fusion
