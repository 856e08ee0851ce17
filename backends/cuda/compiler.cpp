#include "backends/cuda/compiler.hpp"

#include <cuda.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "base/fail.hpp"
#include "codegen/cuda_c.hpp"

namespace taper::cuda {
namespace {

/// Steps that run in one kernel must round as they do apart. Kernels ask for FMA by name.
constexpr const char* kNoContraction = "--fmad=false";

}  // namespace

Compiler::Compiler(Loader loader, int architecture, runtime::DiskCache cache)
    : api_{{loader, text("libnvrtc.so.", CUDA_VERSION / 1000)}},
      target_(text("--gpu-architecture=sm_", architecture)),
      cache_(std::move(cache)) {
  int major = 0;
  int minor = 0;
  check(api_.version(&major, &minor));
  name_ = text("NVRTC ", major, '.', minor);

  // A driver goes on serving GPUs that its toolkit has dropped.
  int count = 0;
  check(api_.architecture_count(&count));
  std::vector<int> known(count);
  check(api_.architectures(known.data()));
  if (std::ranges::count(known, architecture) == 0) {
    fail(name_, " cannot compile for this GPU, which is sm_", architecture);
  }
}

std::string Compiler::cubin_of(const std::string& kernels) const {
  const std::string source = text(codegen::cuda_c_prelude(), kernels);
  const std::string key = text(name_, ' ', target_, ' ', kNoContraction, '\n', source);
  if (std::optional<std::string> known = cache_.load(key)) return std::move(*known);
  std::string cubin = compile(source);
  cache_.store(key, cubin);
  return cubin;
}

std::string Compiler::compile(const std::string& source) const {
  nvrtcProgram program = nullptr;
  check(api_.create(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const Owned<nvrtcProgram> owner(program, [this](nvrtcProgram owned) { api_.destroy(&owned); });

  const std::array options{target_.c_str(), kNoContraction, "--disable-warnings"};
  const nvrtcResult result =
      api_.compile(program, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    check(api_.log_size(program, &size));
    std::string log(size, '\0');
    check(api_.log(program, log.data()));
    log.resize(std::min(size, log.find_first_of(std::string_view("\n\0", 2))));
    fail(name_, " cannot compile a kernel: ", log.empty() ? api_.error_text(result) : log.c_str());
  }
  check(api_.cubin_size(program, &size));
  std::string cubin(size, '\0');
  check(api_.cubin(program, cubin.data()));
  return cubin;
}

void Compiler::check(nvrtcResult result) const {
  if (result != NVRTC_SUCCESS) fail("NVRTC failed: ", api_.error_text(result));
}

}  // namespace taper::cuda
