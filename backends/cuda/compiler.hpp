#pragma once

#include <nvrtc.h>

#include <string>

#include "backends/cuda/library.hpp"
#include "runtime/disk_cache.hpp"

namespace taper::cuda {

struct NvrtcApi : Library {
  TAPER_CUDA_FUNCTION(version, nvrtcVersion);
  TAPER_CUDA_FUNCTION(error_text, nvrtcGetErrorString);
  TAPER_CUDA_FUNCTION(architecture_count, nvrtcGetNumSupportedArchs);
  TAPER_CUDA_FUNCTION(architectures, nvrtcGetSupportedArchs);
  TAPER_CUDA_FUNCTION(create, nvrtcCreateProgram);
  TAPER_CUDA_FUNCTION(destroy, nvrtcDestroyProgram);
  TAPER_CUDA_FUNCTION(compile, nvrtcCompileProgram);
  TAPER_CUDA_FUNCTION(log_size, nvrtcGetProgramLogSize);
  TAPER_CUDA_FUNCTION(log, nvrtcGetProgramLog);
  TAPER_CUDA_FUNCTION(cubin_size, nvrtcGetCUBINSize);
  TAPER_CUDA_FUNCTION(cubin, nvrtcGetCUBIN);
};

/// NVRTC for one architecture, behind a cache. It needs no GPU, and any thread may use it.
class Compiler {
 public:
  /// Throws if NVRTC does not know the architecture.
  Compiler(Loader loader, int architecture, runtime::DiskCache cache);

  /// The machine code of printed kernels, which get their prelude here.
  std::string cubin_of(const std::string& kernels) const;

  /// As "NVRTC 13.0".
  const std::string& name() const { return name_; }

 private:
  std::string compile(const std::string& source) const;
  void check(nvrtcResult result) const;

  NvrtcApi api_;
  std::string name_;
  std::string target_;
  runtime::DiskCache cache_;
};

}  // namespace taper::cuda
