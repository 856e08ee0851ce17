#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "backends/cuda/library.hpp"

// Stands in for NVIDIA's driver, NVRTC and cuBLASLt, as their manuals describe them. Work on the
// stream happens as late as it may, and kernels run as HostKernels.
namespace taper::test {

struct Simulator {
  // What a test may change.
  int driver_version = CUDA_VERSION;
  CUresult init_result = CUDA_SUCCESS;
  CUresult fault = CUDA_SUCCESS;  ///< Given by every call that needs a context.
  std::size_t largest_allocation = std::size_t{1} << 30U;
  bool drops_kernels = false;
  int algorithms = 2;
  bool has_epilogues = true;
  bool runs_suggestions = true;

  // What it has seen.
  int compilations = 0;
  int kernels = 0;
  int products = 0;
  int waits = 0;
  int compute_type = 0;  ///< Of the latest product, like the next.
  std::uint32_t epilogue = 0;
};

Simulator& simulator();

/// A cuda::Loader.
void* simulated_function(const std::string& library, const char* symbol);

// For the simulator's own parts.
using Functions = std::map<std::string, void*>;
Functions blas_functions();
/// False if there is no current context, or the device has a fault.
bool enqueue(std::function<void()> work);

}  // namespace taper::test

/// An entry of Functions, whose type is checked against the header's.
#define TAPER_SIMULATE(name, ...) \
  {TAPER_CUDA_QUOTE(name),        \
   reinterpret_cast<void*>(static_cast<std::add_pointer_t<decltype(name)>>(__VA_ARGS__))}
