#include "tests/webgpu/devices.hpp"

#include <map>

#include "backends/webgpu/webgpu_driver.hpp"
#include "runtime/device_state.hpp"

namespace taper::test {
namespace {

class AlteredDriver final : public webgpu::WebGpuDriver {
 public:
  explicit AlteredDriver(std::string change) : WebGpuDriver(""), change_(std::move(change)) {}

  codegen::Limits limits() const override {
    if (change_ == "least") return {kPiece, 8, false, false};
    codegen::Limits limits = WebGpuDriver::limits();
    if (change_ == "pieces") limits.binding_bytes = kPiece;
    return limits;
  }

  void* allocate(std::size_t bytes) override {
    std::size_t total = bytes;
    for (const auto& [buffer, size] : sizes_) total += size;
    if (change_ == "small" && total > 1U << 20U) throw Error("out of device memory");
    return sizes_.emplace(WebGpuDriver::allocate(bytes), bytes).first->first;
  }

  void release(void* buffer) noexcept override {
    sizes_.erase(buffer);
    WebGpuDriver::release(buffer);
  }

  void* compile(const codegen::Program& program) override {
    codegen::Program altered = program;
    altered.has_wide_index |= change_ == "wide";
    return WebGpuDriver::compile(altered);
  }

  void launch(void* compiled, const codegen::Arguments& arguments) override {
    for (const codegen::Binding& binding : arguments.bindings) {
      if (binding.size > limits().binding_bytes) throw Error("a binding is too large");
    }
    if (std::ssize(arguments.bindings) > limits().bindings) throw Error("too many bindings");
    WebGpuDriver::launch(compiled, arguments);
  }

 private:
  static constexpr std::uint64_t kPiece = 8192;

  std::string change_;
  std::map<void*, std::size_t> sizes_;
};

}  // namespace

Device altered_device(const std::string& change) {
  [[maybe_unused]] static const bool is_registered = [] {
    backend::register_backend("altered", [](const char* name) -> backend::Backend* {
      return new codegen::GpuBackend(std::make_unique<AlteredDriver>(name));
    });
    return true;
  }();
  return Device("altered:" + change);
}

codegen::GpuBackend& gpu_backend_of(Device device) {
  return static_cast<codegen::GpuBackend&>(runtime::DeviceState::of(device).backend());
}

Tensor small_numbers(const Shape& shape, Device device, DType dtype) {
  return randint(-4, 5, shape, {DType::i32, Device("cpu")}).to(dtype).to(device);
}

}  // namespace taper::test
