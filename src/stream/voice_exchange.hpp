#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include "stream/voice.hpp"

namespace taper::stream {

/// Passes new voices to the audio thread and old ones back, so that it never waits or frees.
class VoiceExchange {
 public:
  ~VoiceExchange() {
    offer(nullptr);
    free_retired();
  }

  // For other threads.

  /// Replaces a voice that has not been taken yet.
  void offer(std::unique_ptr<Voice> voice) {
    delete offered_.exchange(voice.release(), std::memory_order_acq_rel);
  }

  void free_retired() {
    Voice* voice = retired_.exchange(nullptr, std::memory_order_acquire);
    while (voice != nullptr) delete std::exchange(voice, voice->next_retired);
  }

  // For the audio thread.

  bool has_offer() const noexcept { return offered_.load(std::memory_order_relaxed) != nullptr; }

  std::unique_ptr<Voice> take() noexcept {
    return std::unique_ptr<Voice>(offered_.exchange(nullptr, std::memory_order_acquire));
  }

  void retire(std::unique_ptr<Voice> voice) noexcept {
    // Only this thread adds to the list, so it can take the list, lengthen it and put it back.
    voice->next_retired = retired_.exchange(nullptr, std::memory_order_acquire);
    retired_.store(voice.release(), std::memory_order_release);
  }

 private:
  std::atomic<Voice*> offered_ = nullptr;
  std::atomic<Voice*> retired_ = nullptr;
};

}  // namespace taper::stream
