#include "tests/cuda/simulator.hpp"

#include <nvrtc.h>

#include <bit>
#include <cstdlib>
#include <cstring>
#include <list>
#include <vector>

#include "tests/cuda_c/host/host_driver.hpp"
#include "tests/cuda_c/host/host_kernel.hpp"

struct CUevent_st {  // NOLINT(readability-identifier-naming): the header's name
  std::size_t position = 0;
};

namespace taper::test {
namespace {

thread_local int pushed_contexts = 0;
std::list<std::function<void()>> pending;
std::size_t finished = 0;
std::map<const std::byte*, std::size_t, std::greater<>> pinned;

CUresult state() { return pushed_contexts > 0 ? simulator().fault : CUDA_ERROR_INVALID_CONTEXT; }

CUresult later(std::function<void()> work) {
  enqueue(std::move(work));
  return state();
}

CUresult finish_until(std::size_t position) {
  ++simulator().waits;
  for (; state() == CUDA_SUCCESS && finished < position; ++finished, pending.pop_front()) {
    pending.front()();
  }
  return state();
}

CUresult copy_later(void* target, const void* source, std::size_t bytes, const void* on_host) {
  const auto* first = static_cast<const std::byte*>(on_host);
  const auto block = pinned.lower_bound(first);
  if (block == pinned.end() || first + bytes > block->first + block->second) {
    return CUDA_ERROR_INVALID_VALUE;
  }
  return later([=] { std::memcpy(target, source, bytes); });
}

template <class T, class Value>
CUresult give(T* place, Value value) {
  *place = value;
  return CUDA_SUCCESS;
}

constexpr auto kInContext = [](auto... /*arguments*/) { return state(); };
constexpr auto kSucceeds = [](auto... /*arguments*/) { return CUDA_SUCCESS; };
/// For an object that has no state.
constexpr auto kCreates = [](auto* handle, auto... /*arguments*/) {
  *handle = reinterpret_cast<std::decay_t<decltype(*handle)>>(&finished);
  return state();
};

Functions device_functions() {
  return {TAPER_SIMULATE(cuInit, [](unsigned) { return simulator().init_result; }),
          TAPER_SIMULATE(cuGetErrorString,
                         [](CUresult, const char** words) { return give(words, "simulated"); }),
          TAPER_SIMULATE(cuDriverGetVersion,
                         [](int* version) { return give(version, simulator().driver_version); }),
          TAPER_SIMULATE(cuDeviceGetCount, [](int* count) { return give(count, 1); }),
          TAPER_SIMULATE(cuDeviceGet,
                         [](CUdevice* device, int number) { return give(device, number); }),
          TAPER_SIMULATE(cuDeviceGetName,
                         [](char* name, int room, CUdevice) {
                           std::strncpy(name, "Simulator", room);
                           return CUDA_SUCCESS;
                         }),
          TAPER_SIMULATE(
              cuDeviceGetAttribute,
              [](int* value, CUdevice_attribute which, CUdevice) {
                return give(value, which == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? 8 : 6);
              }),
          TAPER_SIMULATE(cuDeviceTotalMem,
                         [](std::size_t* bytes, CUdevice) { return give(bytes, 1U << 30U); }),
          TAPER_SIMULATE(cuDevicePrimaryCtxRetain,
                         [](CUcontext* context, CUdevice) {
                           return give(context, reinterpret_cast<CUcontext>(&finished));
                         }),
          TAPER_SIMULATE(cuDevicePrimaryCtxRelease, kSucceeds),
          TAPER_SIMULATE(cuCtxPushCurrent,
                         [](CUcontext) { return give(&pushed_contexts, pushed_contexts + 1); }),
          TAPER_SIMULATE(cuCtxPopCurrent,
                         [](CUcontext*) { return give(&pushed_contexts, pushed_contexts - 1); }),
          TAPER_SIMULATE(cuStreamCreate, kCreates),
          TAPER_SIMULATE(cuStreamDestroy, kInContext),
          TAPER_SIMULATE(cuStreamSynchronize,
                         [](CUstream) { return finish_until(finished + pending.size()); }),
          TAPER_SIMULATE(cuEventCreate,
                         [](CUevent* event, unsigned) { return give(event, new CUevent_st); }),
          TAPER_SIMULATE(cuEventDestroy,
                         [](CUevent event) { return later([event] { delete event; }); }),
          TAPER_SIMULATE(cuEventRecord,
                         [](CUevent event, CUstream) {
                           event->position = finished + pending.size();
                           return state();
                         }),
          TAPER_SIMULATE(cuEventSynchronize,
                         [](CUevent event) { return finish_until(event->position); })};
}

Functions memory_functions() {
  return {TAPER_SIMULATE(cuMemPoolCreate, kCreates),
          TAPER_SIMULATE(cuMemPoolDestroy, kInContext),
          TAPER_SIMULATE(cuMemPoolSetAttribute, kInContext),
          TAPER_SIMULATE(cuMemAllocFromPoolAsync,
                         [](CUdeviceptr* address, std::size_t bytes, CUmemoryPool, CUstream) {
                           if (state() != CUDA_SUCCESS) return state();
                           if (bytes > simulator().largest_allocation)
                             return CUDA_ERROR_OUT_OF_MEMORY;
                           return give(address,
                                       std::bit_cast<CUdeviceptr>(HostDriver().allocate(bytes)));
                         }),
          TAPER_SIMULATE(cuMemFreeAsync,
                         [](CUdeviceptr address, CUstream) {
                           return later(
                               [address] { HostDriver().release(std::bit_cast<void*>(address)); });
                         }),
          TAPER_SIMULATE(cuMemHostAlloc,
                         [](void** memory, std::size_t bytes, unsigned) {
                           *memory = std::malloc(bytes);
                           pinned[static_cast<std::byte*>(*memory)] = bytes;
                           return state();
                         }),
          TAPER_SIMULATE(cuMemFreeHost,
                         [](void* memory) {
                           pinned.erase(static_cast<std::byte*>(memory));
                           return later([memory] { std::free(memory); });
                         }),
          TAPER_SIMULATE(cuMemcpyHtoDAsync,
                         [](CUdeviceptr target, const void* source, std::size_t bytes, CUstream) {
                           return copy_later(std::bit_cast<void*>(target), source, bytes, source);
                         }),
          TAPER_SIMULATE(cuMemcpyDtoHAsync,
                         [](void* target, CUdeviceptr source, std::size_t bytes, CUstream) {
                           return copy_later(target, std::bit_cast<void*>(source), bytes, target);
                         })};
}

CUresult launch(CUfunction function, unsigned groups, unsigned /*grid_y*/, unsigned /*grid_z*/,
                unsigned threads, unsigned /*group_y*/, unsigned /*group_z*/, unsigned /*shared*/,
                CUstream /*stream*/, void** arguments, void** /*extra*/) {
  const auto* kernel = reinterpret_cast<const HostKernel*>(function);
  std::vector<std::uint64_t> slots(kernel->argument_count());
  for (std::uint64_t& slot : slots) std::memcpy(&slot, *arguments++, sizeof slot);
  ++simulator().kernels;
  if (simulator().drops_kernels) return state();
  return later([=] { kernel->run(slots, groups, threads); });
}

std::string& source_of(void* handle) { return *static_cast<std::string*>(handle); }

// A cubin here is its source.
Functions kernel_functions() {
  constexpr auto kUnused = [](auto... /*arguments*/) { return NVRTC_ERROR_INTERNAL_ERROR; };
  return {TAPER_SIMULATE(cuModuleLoadData,
                         [](CUmodule* module, const void* cubin) {
                           *module = reinterpret_cast<CUmodule>(
                               new std::string(static_cast<const char*>(cubin)));
                           return state();
                         }),
          TAPER_SIMULATE(
              cuModuleUnload,
              [](CUmodule module) { return later([module] { delete &source_of(module); }); }),
          TAPER_SIMULATE(cuModuleGetFunction,
                         [](CUfunction* function, CUmodule module, const char* entry) {
                           *function = reinterpret_cast<CUfunction>(
                               const_cast<HostKernel*>(&HostKernel::of(source_of(module), entry)));
                           return state();
                         }),
          TAPER_SIMULATE(cuLaunchKernel, launch),
          TAPER_SIMULATE(nvrtcVersion,
                         [](int* major, int* minor) {
                           *major = *minor = 0;
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcGetErrorString, [](nvrtcResult) { return "simulated"; }),
          TAPER_SIMULATE(nvrtcGetNumSupportedArchs,
                         [](int* count) {
                           *count = 1;
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcGetSupportedArchs,
                         [](int* architectures) {
                           *architectures = 86;
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcCreateProgram,
                         [](nvrtcProgram* program, const char* source, auto... /*rest*/) {
                           *program = reinterpret_cast<nvrtcProgram>(new std::string(source));
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcDestroyProgram,
                         [](nvrtcProgram* program) {
                           delete &source_of(*program);
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcCompileProgram,
                         [](auto... /*arguments*/) {
                           ++simulator().compilations;
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcGetProgramLogSize, kUnused),
          TAPER_SIMULATE(nvrtcGetProgramLog, kUnused),
          TAPER_SIMULATE(nvrtcGetCUBINSize,
                         [](nvrtcProgram program, std::size_t* size) {
                           *size = source_of(program).size();
                           return NVRTC_SUCCESS;
                         }),
          TAPER_SIMULATE(nvrtcGetCUBIN, [](nvrtcProgram program, char* cubin) {
            source_of(program).copy(cubin, std::string::npos);
            return NVRTC_SUCCESS;
          })};
}

}  // namespace

Simulator& simulator() {
  static Simulator instance;
  return instance;
}

bool enqueue(std::function<void()> work) {
  if (state() == CUDA_SUCCESS) pending.push_back(std::move(work));
  return state() == CUDA_SUCCESS;
}

void* simulated_function(const std::string& /*library*/, const char* symbol) {
  static const Functions functions = [] {
    Functions all = device_functions();
    all.merge(memory_functions());
    all.merge(kernel_functions());
    all.merge(blas_functions());
    return all;
  }();
  return functions.at(symbol);
}

}  // namespace taper::test
