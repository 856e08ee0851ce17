#pragma once

#include <array>
#include <memory>
#include <string>
#include <utility>

#include "runtime/buffer_cache.hpp"
#include "taper/backend.hpp"
#include "taper/device.hpp"

namespace taper::runtime {

/// What a Device refers to: one backend and its cache.
class DeviceState {
 public:
  DeviceState(std::string name, std::unique_ptr<backend::Backend> backend)
      : name_(std::move(name)), backend_(std::move(backend)), cache_(*backend_) {
    for (const DType dtype : kAllDTypes) {
      supports_[static_cast<std::size_t>(dtype)] = backend_->supports(dtype);
    }
  }

  static DeviceState& of(Device device) { return *device.state_; }
  Device handle() { return Device(this); }

  const std::string& name() const { return name_; }
  backend::Backend& backend() const { return *backend_; }
  BufferCache& cache() { return cache_; }
  bool supports(DType dtype) const { return supports_[static_cast<std::size_t>(dtype)]; }

 private:
  std::string name_;
  std::unique_ptr<backend::Backend> backend_;
  BufferCache cache_;
  std::array<bool, kAllDTypes.size()> supports_{};
};

}  // namespace taper::runtime
