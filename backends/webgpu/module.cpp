#include "backends/webgpu/webgpu_driver.hpp"
#include "codegen/gpu_backend.hpp"

namespace taper::webgpu {
namespace {

class WebGpuBackend final : public codegen::GpuBackend {
 public:
  explicit WebGpuBackend(const char* adapter)
      : GpuBackend(std::make_unique<WebGpuDriver>(adapter)) {}
};

}  // namespace
}  // namespace taper::webgpu

TAPER_BACKEND_MODULE(taper::webgpu::WebGpuBackend)
