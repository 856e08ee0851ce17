#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "codegen/program.hpp"
#include "taper/device.hpp"

namespace taper::codegen {

/// No kernel has more threads in a group, or more shared memory, than every GPU offers.
inline constexpr int kGroupSize = 256;
inline constexpr int kSharedBytes = 16384;
/// Every Binding starts at a multiple of this.
inline constexpr std::uint64_t kBindingAlignment = 256;
/// Every Binding's size is a multiple of this, so an allocation must be rounded up to one.
inline constexpr std::uint64_t kBindingGranule = 32;

struct Limits {
  /// A power of two. More than this is bound in several pieces.
  std::uint64_t binding_bytes = std::uint64_t{1} << 62U;
  int bindings = 1024;  ///< In one launch; at least 8.
  bool has_i64 = true;
  bool has_f64 = true;  ///< Only with has_i64.
  /// Whether Op::call can be printed. If not, exp and its kin are built from arithmetic.
  bool has_math_library = false;
};

/// Part of an allocation, in bytes.
struct Binding {
  void* buffer = nullptr;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

struct Arguments {
  /// One for each piece of each of the program's buffers, in order.
  std::span<const Binding> bindings;
  /// One for each parameter; a value of 32 bits is in the low half.
  std::span<const std::uint64_t> parameters;
  std::int64_t groups = 1;  ///< May exceed what one axis of the device's grid holds.
};

/// All that differs between GPU interfaces. Calls come from any thread but never two at once, and
/// take effect in order. A failure is a taper::Error.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  virtual ~Driver() = default;

  virtual std::string description() const = 0;
  virtual DeviceKind kind() const = 0;
  virtual Limits limits() const = 0;

  virtual void* allocate(std::size_t bytes) = 0;
  /// Work that uses the buffer may still be under way.
  virtual void release(void* buffer) noexcept = 0;
  /// `source` may be freed on return.
  virtual void write(void* buffer, const void* source, std::size_t bytes) = 0;
  virtual void read(const void* buffer, std::size_t offset, void* destination,
                    std::size_t bytes) = 0;

  /// Returns a handle for launch, which lives as long as the driver. Callers cache it.
  virtual void* compile(const Program& program) = 0;
  virtual void launch(void* compiled, const Arguments& arguments) = 0;
  virtual void synchronize() = 0;
};

}  // namespace taper::codegen
