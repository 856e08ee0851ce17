#include "stream/engine.hpp"

#include <utility>

#include "base/fail.hpp"
#include "stream/delayed_recurrent.hpp"
#include "stream/histories.hpp"
#include "stream/limits.hpp"

namespace taper::stream {

template <class T>
Engine<T>::Engine(std::shared_ptr<const Plan<T>> plan, const EngineOptions& options)
    : frame_kernel_(plan->frame_kernel()),
      input_channels_(plan->input_channels()),
      output_channels_(plan->output_channels()),
      plan_(std::move(plan)) {
  const double delay = options.recurrent_delay;
  if (!(delay >= 1 && delay <= kMaxRecurrentDelay)) {
    fail("delay correction: the rate must be 1 to ", kMaxRecurrentDelay,
         " times the model's, but is ", delay, " times");
  }
  ArenaMap map = plan_->arena();
  for (const auto& call : plan_->calls()) {
    calls_.push_back({call.kernel, call.step.get()});
    if (!call.is_recurrent || delay == 1) continue;
    const auto& layer = static_cast<const kernels::stream::Recurrent<T>&>(*call.step);
    const auto delayed = std::make_shared<const DelayedRecurrent<T>>(
        call.kernel, layer, delay, static_cast<int>(map.offsets.size()));
    const auto state = std::ranges::find(map.initial, layer.state_slot, &InitialValues::slot);
    map.add_state(delayed->initial_line(state->values));
    calls_.back() = {DelayedRecurrent<T>::run, delayed.get()};
    own_steps_.push_back(delayed);
  }

  arena_.resize(static_cast<std::size_t>(map.size + kernels::stream::kOverread));
  for (const std::int64_t offset : map.offsets) slots_.push_back(arena_.data() + offset);
  for (const auto& [slot, values] : map.initial) {
    T* target = slots_[static_cast<std::size_t>(slot)];
    std::ranges::transform(values, target, [](double value) { return static_cast<T>(value); });
    state_.push_back({target, values.size()});
  }
  for (const History& history : map.histories) {
    T* start = slots_[static_cast<std::size_t>(history.slot)];
    for (std::ptrdiff_t row = 0; row < history.rows; ++row) {
      state_.push_back({start + row * history.row_stride - history.length,
                        static_cast<std::size_t>(history.length)});
    }
  }
  histories_ = std::make_shared<const Histories<T>>(map.histories, slots_.data());
  if (!map.histories.empty()) calls_.push_back({Histories<T>::advance, histories_.get()});
  calls_.push_back({nullptr, nullptr});
  std::size_t size = 0;
  for (const Stretch& stretch : state_) size += stretch.count;
  saved_.resize(size);
  save();
}

template <class T>
void Engine<T>::save() noexcept {
  histories_->rewind(slots_.data());
  T* saved = saved_.data();
  for (const Stretch& stretch : state_) saved = std::copy_n(stretch.values, stretch.count, saved);
}

template <class T>
void Engine<T>::restore() noexcept {
  histories_->restart(slots_.data());
  const T* saved = saved_.data();
  for (const Stretch& stretch : state_) {
    std::copy_n(saved, stretch.count, stretch.values);
    saved += stretch.count;
  }
}

template class Engine<float>;
template class Engine<double>;

}  // namespace taper::stream
