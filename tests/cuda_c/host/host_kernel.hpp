#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace taper::test {

/// A CUDA C kernel, compiled by the host's compiler behind shim.hpp. A signed overflow, a
/// misaligned vector or an index outside a shared array stops the program.
class HostKernel {
 public:
  /// Compiles each source once.
  static const HostKernel& of(const std::string& source, const std::string& entry);

  int argument_count() const { return argument_count_; }
  /// An argument narrower than its slot is in the low half.
  void run(std::span<const std::uint64_t> arguments, unsigned groups, unsigned threads) const;

 private:
  HostKernel(const std::string& source, const std::string& entry);

  int argument_count_ = 0;
  bool (*run_)(const std::uint64_t*, unsigned, unsigned) = nullptr;
};

}  // namespace taper::test
