#include "runtime/tuner.hpp"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <vector>

#include "base/fail.hpp"

namespace taper::runtime {
namespace {

constexpr int kContestRounds = 7;
/// A candidate wins a round if it takes at most this share of the default's time.
constexpr double kWinningShare = 0.9;
/// A sample repeats its kernel until waiting for the device is a small part of it.
constexpr double kSampleSeconds = 3e-4;
constexpr int kMostRepeats = 64;

class Contest {
 public:
  Contest(const Tuner::Clock& clock, std::size_t variants, Tuner::RunVariant run_variant)
      : clock_(clock), run_variant_(run_variant), entrants_(variants) {}

  std::size_t winner() && {
    // A kernel's first run compiles it.
    for (std::size_t variant = 0; variant < entrants_.size(); ++variant) sample(variant);
    while (repeats_ < kMostRepeats && sample(0) < kSampleSeconds) repeats_ *= 2;
    for (int round = 0; round < kContestRounds && has_candidates(); ++round) run_round(round);

    std::size_t best = 0;
    double best_share = 1;
    for (std::size_t variant = 1; variant < entrants_.size(); ++variant) {
      auto& [shares, is_out] = entrants_[variant];
      if (is_out) continue;
      std::ranges::sort(shares);
      if (const double median = shares[shares.size() / 2]; median < best_share) {
        best = variant;
        best_share = median;
      }
    }
    return best;
  }

 private:
  struct Entrant {
    std::vector<double> shares;  ///< Of the default's time, in each round.
    bool is_out = false;
  };

  bool has_candidates() const { return std::ranges::count(entrants_, false, &Entrant::is_out) > 1; }

  double sample(std::size_t variant) {
    try {
      const double start = clock_();
      for (int i = 0; i < repeats_; ++i) run_variant_(variant);
      return clock_() - start;
    } catch (const Error&) {
      if (variant == 0) throw;
      entrants_[variant].is_out = true;
      return 0;
    }
  }

  void run_round(int round) {
    std::vector<double> seconds(entrants_.size());
    for (std::size_t turn = 0; turn < entrants_.size(); ++turn) {
      // Each round starts with another, so that none always finds the caches as one rival left
      // them.
      const std::size_t variant = (turn + round) % entrants_.size();
      if (!entrants_[variant].is_out) seconds[variant] = sample(variant);
    }
    for (std::size_t variant = 1; variant < entrants_.size(); ++variant) {
      auto& [shares, is_out] = entrants_[variant];
      if (is_out) continue;
      shares.push_back(seconds[0] > 0 ? seconds[variant] / seconds[0] : 1);
      const auto is_lost = [](double share) { return share > kWinningShare; };
      is_out = std::ranges::count_if(shares, is_lost) > kContestRounds / 2;
    }
  }

  const Tuner::Clock& clock_;
  Tuner::RunVariant run_variant_;
  std::vector<Entrant> entrants_;
  int repeats_ = 1;
};

std::string class_name(const Tuner::Work& work) {
  std::string words(work.family);
  words.append(" ").append(name(work.dtype));
  for (const std::int64_t size : work.sizes) {
    const auto bound = size > 0 ? std::bit_ceil(static_cast<std::uint64_t>(size)) : 0;
    words.append(" ").append(std::to_string(bound));
  }
  words += ':';
  for (const std::string_view variant : work.variants) words.append(" ").append(variant);
  return words;
}

}  // namespace

bool wants_tuning(DeviceKind kind) {
  const char* variable = std::getenv("TAPER_AUTOTUNE");
  const std::string_view setting = variable != nullptr ? variable : "";
  if (setting.empty()) return kind == DeviceKind::gpu;
  if (setting != "0" && setting != "1") fail("TAPER_AUTOTUNE is '", setting, "'; expected 0 or 1");
  return setting == "1";
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void Tuner::run(const Work& work, RunVariant run_variant) {
  run_variant(work.variants.size() > 1 ? winner_for(work, run_variant) : 0);
}

std::size_t Tuner::winner_for(const Work& work, RunVariant run_variant) {
  const std::string work_class = class_name(work);
  {
    const std::lock_guard lock(mutex_);
    if (const auto known = winners_.find(work_class); known != winners_.end()) return known->second;
  }
  const std::string key = text(device_, '\n', work_class);
  auto winner = static_cast<std::size_t>(
      std::ranges::find(work.variants, cache_.load(key).value_or("")) - work.variants.begin());
  if (winner == work.variants.size()) {
    winner = Contest(clock_, work.variants.size(), run_variant).winner();
    cache_.store(key, work.variants[winner]);
  }
  // Of two threads that held the same contest, the first decides.
  const std::lock_guard lock(mutex_);
  return winners_.emplace(work_class, winner).first->second;
}

}  // namespace taper::runtime
