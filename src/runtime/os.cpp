#include "runtime/os.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <thread>

#include "base/fail.hpp"

namespace taper::runtime::os {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;

}  // namespace

int usable_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown processor";
}

std::int64_t level2_cache_bytes() {
#ifdef _SC_LEVEL2_CACHE_SIZE
  if (const std::int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) return bytes;
#endif
  return std::int64_t{512} << 10;
}

void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

void prefer_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  if (std::align(kHugePage, kHugePage, memory, bytes) != nullptr) {
    madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
}

void* allocate(std::size_t bytes) {
  const bool is_large = bytes >= kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, is_large ? kHugePage : 64, bytes) != 0) return nullptr;
  prefer_huge_pages(memory, bytes);
  return memory;
}

void release(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

std::string library_folder() {
  static constexpr char kAnchor = 0;
  Dl_info info{};
  if (dladdr(&kAnchor, &info) == 0) fail("cannot find where the Taper library is installed");
  return std::filesystem::absolute(info.dli_fname).parent_path().lexically_normal().string();
}

void* load_symbol(const std::string& path, const char* symbol) {
  void* module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (module == nullptr) fail(dlerror());
  void* address = dlsym(module, symbol);
  if (address == nullptr) fail(path, " has no entry point ", symbol);
  return address;
}

}  // namespace taper::runtime::os
