#pragma once

#include <cuda.h>

#include <cstddef>
#include <string>
#include <string_view>

#include "backends/cuda/library.hpp"

namespace taper::cuda {

struct DriverApi : Library {
  TAPER_CUDA_FUNCTION(init, cuInit);
  TAPER_CUDA_FUNCTION(error_text, cuGetErrorString);
  TAPER_CUDA_FUNCTION(version, cuDriverGetVersion);
  TAPER_CUDA_FUNCTION(device_count, cuDeviceGetCount);
  TAPER_CUDA_FUNCTION(device, cuDeviceGet);
  TAPER_CUDA_FUNCTION(device_name, cuDeviceGetName);
  TAPER_CUDA_FUNCTION(device_attribute, cuDeviceGetAttribute);
  TAPER_CUDA_FUNCTION(device_memory, cuDeviceTotalMem);
  TAPER_CUDA_FUNCTION(retain_context, cuDevicePrimaryCtxRetain);
  TAPER_CUDA_FUNCTION(release_context, cuDevicePrimaryCtxRelease);
  TAPER_CUDA_FUNCTION(push_context, cuCtxPushCurrent);
  TAPER_CUDA_FUNCTION(pop_context, cuCtxPopCurrent);
  TAPER_CUDA_FUNCTION(create_stream, cuStreamCreate);
  TAPER_CUDA_FUNCTION(destroy_stream, cuStreamDestroy);
  TAPER_CUDA_FUNCTION(wait_for_stream, cuStreamSynchronize);
  TAPER_CUDA_FUNCTION(create_event, cuEventCreate);
  TAPER_CUDA_FUNCTION(destroy_event, cuEventDestroy);
  TAPER_CUDA_FUNCTION(record_event, cuEventRecord);
  TAPER_CUDA_FUNCTION(wait_for_event, cuEventSynchronize);
  TAPER_CUDA_FUNCTION(create_pool, cuMemPoolCreate);
  TAPER_CUDA_FUNCTION(destroy_pool, cuMemPoolDestroy);
  TAPER_CUDA_FUNCTION(set_pool_attribute, cuMemPoolSetAttribute);
  TAPER_CUDA_FUNCTION(allocate, cuMemAllocFromPoolAsync);
  TAPER_CUDA_FUNCTION(release, cuMemFreeAsync);
  TAPER_CUDA_FUNCTION(allocate_pinned, cuMemHostAlloc);
  TAPER_CUDA_FUNCTION(release_pinned, cuMemFreeHost);
  TAPER_CUDA_FUNCTION(copy_to_device, cuMemcpyHtoDAsync);
  TAPER_CUDA_FUNCTION(copy_to_host, cuMemcpyDtoHAsync);
  TAPER_CUDA_FUNCTION(load_module, cuModuleLoadData);
  TAPER_CUDA_FUNCTION(unload_module, cuModuleUnload);
  TAPER_CUDA_FUNCTION(module_function, cuModuleGetFunction);
  TAPER_CUDA_FUNCTION(launch, cuLaunchKernel);
};

inline CUdeviceptr address_of(const void* buffer) { return reinterpret_cast<CUdeviceptr>(buffer); }

/// One GPU, with the stream on which all of Taper's work for it runs.
class Card {
 public:
  /// `number` is empty for the first. Throws the reason if there is no driver or no such GPU.
  Card(Loader loader, std::string_view number);
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  ~Card() = default;

  /// While it lives the card's context is the calling thread's, as nearly every call needs. The
  /// program's own context comes back afterward.
  class Current {
   public:
    explicit Current(const Card& card)
        : api_(card.api_), is_pushed_(api_.push_context(card.context_.get()) == CUDA_SUCCESS) {}
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;
    ~Current() {
      CUcontext popped = nullptr;
      if (is_pushed_) api_.pop_context(&popped);
    }

   private:
    const DriverApi& api_;
    bool is_pushed_;  ///< If not, the calls that follow report the fault.
  };

  /// Throws a taper::Error unless the call succeeded.
  void check(CUresult result, std::string_view action) const;

  /// `destroy` will be called in the card's context.
  template <class Handle, class Destroy>
  Owned<Handle> own(Handle handle, Destroy destroy) const {
    return {handle, [this, destroy](Handle owned) {
              const Current current(*this);
              destroy(owned);
            }};
  }

  const DriverApi& api() const { return api_; }
  CUdevice device() const { return device_; }
  CUstream stream() const { return stream_.get(); }
  const std::string& name() const { return name_; }
  /// 90 for sm_90.
  int architecture() const { return architecture_; }

 private:
  int attribute(CUdevice_attribute which) const;

  DriverApi api_;
  CUdevice device_ = 0;
  std::string name_;
  int architecture_ = 0;
  Owned<CUcontext> context_;
  Owned<CUstream> stream_;
};

}  // namespace taper::cuda
