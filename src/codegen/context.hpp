#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "codegen/driver.hpp"
#include "runtime/buffer_cache.hpp"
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
struct Context {
  Context(std::unique_ptr<Driver> device_driver, backend::Backend& allocator)
      : driver(std::move(device_driver)), limits(driver->limits()), scratch(allocator) {}

  std::recursive_mutex mutex;
  std::unique_ptr<Driver> driver;
  Limits limits;
  runtime::BufferCache scratch;
  std::unordered_map<std::string, void*> compiled;
  Chooser choose = [](const Choice& choice) { choice.run(0); };
};

/// A contiguous temporary. Launches run in order, so it may go as soon as its last is queued.
class Scratch {
 public:
  Scratch(Context& context, DType dtype, const Shape& shape)
      : cache_(context.scratch),
        storage_(cache_.take(static_cast<std::size_t>(shape.numel()) * size_of(dtype))),
        view_{storage_->buffer, dtype, Layout::contiguous(shape)} {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { cache_.put(storage_); }

  const View& view() const { return view_; }

 private:
  runtime::BufferCache& cache_;
  runtime::Storage* storage_;
  View view_;
};

}  // namespace taper::codegen
