#pragma once

#include <array>
#include <cstddef>

#include "backends/cuda/card.hpp"

namespace taper::cuda {

/// Copies through pinned memory, which the GPU reaches by itself. Each direction has two stages,
/// so the host fills or empties one while the other is on the bus. The card must be current.
class Transfers {
 public:
  static constexpr std::size_t kStageBytes = std::size_t{4} << 20U;

  explicit Transfers(const Card& card);

  /// Waits for the GPU only when both stages are full.
  void upload(CUdeviceptr target, const std::byte* source, std::size_t bytes);
  void download(std::byte* target, CUdeviceptr source, std::size_t bytes);

 private:
  struct Stage {
    Owned<std::byte*> memory;
    Owned<CUevent> copied;
  };

  Stage make_stage() const;
  void mark(const Stage& stage) const;
  void wait_for(const Stage& stage) const;

  const Card& card_;
  std::array<Stage, 2> up_;
  std::array<Stage, 2> down_;
  std::size_t filled_ = 0;  ///< Of up_[0].
};

}  // namespace taper::cuda
