#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "codegen/driver.hpp"
#include "taper/backend.hpp"

namespace taper::codegen {

using backend::View;

/// Several ways to do one piece of work. Each is valid, and may be run any number of times.
struct Choice {
  std::string_view family;
  DType dtype;
  std::span<const std::int64_t> sizes;         ///< What the best variant depends on.
  std::span<const std::string_view> variants;  ///< The default is first.
  FunctionRef<void(std::size_t variant)> run;  ///< Never makes a choice of its own.
};

/// Leaves the work done, by one variant or several.
using Chooser = std::function<void(const Choice& choice)>;

/// What the kernel families share on one device. Hold `mutex` to use the rest.
class Context {
 public:
  explicit Context(std::unique_ptr<Driver> device_driver);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// If the device has no room, frees the spare temporaries and asks again.
  void* allocate(std::size_t bytes);

  std::recursive_mutex mutex;
  std::unique_ptr<Driver> driver;
  Limits limits;
  std::unordered_map<std::string, void*> compiled;
  Chooser choose = [](const Choice& choice) { choice.run(0); };

 private:
  friend class Scratch;
  using Spares = std::multimap<std::size_t, void*>;

  void keep_spares_within(std::size_t bytes) noexcept;

  Spares spares_;
  std::size_t spare_bytes_ = 0;
};

/// A contiguous temporary. Launches run in order, so it may go as soon as its last is queued.
class Scratch {
 public:
  Scratch(Context& context, DType dtype, const Shape& shape);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const View& view() const { return view_; }

 private:
  Context& context_;
  Context::Spares::node_type block_;
  View view_;
};

}  // namespace taper::codegen
