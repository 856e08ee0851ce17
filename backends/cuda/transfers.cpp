#include "backends/cuda/transfers.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/parallel.hpp"

namespace taper::cuda {
namespace {

/// One core copies more slowly than the bus does.
void copy_on_host(std::byte* target, const std::byte* source, std::size_t bytes) {
  constexpr std::int64_t kGrain = 256 << 10;
  runtime::parallel_for(static_cast<std::int64_t>(bytes), kGrain,
                        [&](std::int64_t begin, std::int64_t end) {
                          std::memcpy(target + begin, source + begin, end - begin);
                        });
}

}  // namespace

Transfers::Transfers(const Card& card)
    : card_(card), up_{make_stage(), make_stage()}, down_{make_stage(), make_stage()} {}

Transfers::Stage Transfers::make_stage() const {
  const Card::Current current(card_);
  const DriverApi& api = card_.api();
  Stage stage;
  void* memory = nullptr;
  card_.check(api.allocate_pinned(&memory, kStageBytes, 0), "pin host memory");
  stage.memory = card_.own(static_cast<std::byte*>(memory), api.release_pinned);
  CUevent event = nullptr;
  card_.check(api.create_event(&event, CU_EVENT_DISABLE_TIMING), "create an event");
  stage.copied = card_.own(event, api.destroy_event);
  return stage;
}

void Transfers::mark(const Stage& stage) const {
  card_.check(card_.api().record_event(stage.copied.get(), card_.stream()), "record an event");
}

void Transfers::wait_for(const Stage& stage) const {
  card_.check(card_.api().wait_for_event(stage.copied.get()), "wait for a copy");
}

void Transfers::upload(CUdeviceptr target, const std::byte* source, std::size_t bytes) {
  constexpr std::size_t kLine = 64;
  for (std::size_t done = 0; done < bytes; done += kStageBytes) {
    const std::size_t count = std::min(kStageBytes, bytes - done);
    if (filled_ + count > kStageBytes) {
      mark(up_[0]);
      wait_for(up_[1]);
      std::swap(up_[0], up_[1]);
      filled_ = 0;
    }
    std::byte* place = up_[0].memory.get() + filled_;
    filled_ += (count + kLine - 1) / kLine * kLine;
    copy_on_host(place, source + done, count);
    card_.check(card_.api().copy_to_device(target + done, place, count, card_.stream()),
                "copy to the GPU");
  }
}

void Transfers::download(std::byte* target, CUdeviceptr source, std::size_t bytes) {
  const auto count_at = [&](std::size_t first) { return std::min(kStageBytes, bytes - first); };
  const auto request = [&](const Stage& stage, std::size_t first) {
    if (first >= bytes) return;
    card_.check(card_.api().copy_to_host(stage.memory.get(), source + first, count_at(first),
                                         card_.stream()),
                "copy from the GPU");
    mark(stage);
  };
  request(down_[0], 0);
  for (std::size_t done = 0; done < bytes; done += kStageBytes) {
    request(down_[1], done + kStageBytes);
    wait_for(down_[0]);
    copy_on_host(target + done, down_[0].memory.get(), count_at(done));
    std::swap(down_[0], down_[1]);
  }
}

}  // namespace taper::cuda
