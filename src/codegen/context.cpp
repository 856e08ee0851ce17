#include "codegen/context.hpp"

#include <utility>

#include "base/shape_math.hpp"

namespace taper::codegen {
namespace {

constexpr std::size_t kMostSpareBytes = std::size_t{256} << 20U;
constexpr std::int64_t kScratchGranule = 4096;

}  // namespace

Context::Context(std::unique_ptr<Driver> device_driver)
    : driver(std::move(device_driver)), limits(driver->limits()) {}

Context::~Context() { keep_spares_within(0); }

void* Context::allocate(std::size_t bytes) {
  try {
    return driver->allocate(bytes);
  } catch (const Error&) {
    keep_spares_within(0);
    // Released memory comes back only when the work that uses it is done.
    driver->synchronize();
    return driver->allocate(bytes);
  }
}

void Context::keep_spares_within(std::size_t bytes) noexcept {
  while (spare_bytes_ > bytes) {
    const auto largest = spares_.extract(std::prev(spares_.end()));
    spare_bytes_ -= largest.key();
    driver->release(largest.mapped());
  }
}

Scratch::Scratch(Context& context, DType dtype, const Shape& shape) : context_(context) {
  const auto bytes = static_cast<std::size_t>(
      round_up(shape.numel() * static_cast<std::int64_t>(size_of(dtype)), kScratchGranule));
  auto spare = context.spares_.lower_bound(bytes);
  if (spare == context.spares_.end() || spare->first > 2 * bytes) {
    spare = context.spares_.emplace(bytes, context.allocate(bytes));
  } else {
    context.spare_bytes_ -= spare->first;
  }
  block_ = context.spares_.extract(spare);
  view_ = {block_.mapped(), dtype, Layout::contiguous(shape)};
}

Scratch::~Scratch() {
  context_.spare_bytes_ += block_.key();
  context_.spares_.insert(std::move(block_));
  context_.keep_spares_within(kMostSpareBytes);
}

}  // namespace taper::codegen
