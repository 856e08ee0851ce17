#include "backends/cuda/card.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/fail.hpp"

namespace taper::cuda {
namespace {

/// After one of these, every call on the context fails until the process ends.
constexpr std::array kFatalResults = {
#if CUDA_VERSION >= 13000
    CUDA_ERROR_CONTAINED,
    CUDA_ERROR_TENSOR_MEMORY_LEAK,
#endif
    CUDA_ERROR_ASSERT,
    CUDA_ERROR_EXTERNAL_DEVICE,
    CUDA_ERROR_MPS_CLIENT_TERMINATED,
    CUDA_ERROR_ILLEGAL_ADDRESS,
    CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_ILLEGAL_INSTRUCTION,
    CUDA_ERROR_INVALID_ADDRESS_SPACE,
    CUDA_ERROR_INVALID_PC,
    CUDA_ERROR_HARDWARE_STACK_ERROR,
    CUDA_ERROR_LAUNCH_FAILED,
    CUDA_ERROR_LAUNCH_TIMEOUT,
    CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_NVLINK_UNCORRECTABLE,
    CUDA_ERROR_CONTEXT_IS_DESTROYED,
    CUDA_ERROR_DEINITIALIZED};

DriverApi load_driver(Loader loader) {
  try {
    return {{loader, "libcuda.so.1"}};
  } catch (const Error& error) {
    fail("there is no usable NVIDIA driver (", error.what(), ")");
  }
}

int parse_number(std::string_view digits) {
  int number = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  const bool is_whole = error == std::errc() && end == digits.data() + digits.size();
  if (!digits.empty() && (!is_whole || number < 0)) {
    fail("'", digits, "' is no GPU's number; expected a name such as cuda:0");
  }
  return number;
}

}  // namespace

Card::Card(Loader loader, std::string_view number) : api_(load_driver(loader)) {
  const int ordinal = parse_number(number);
  check(api_.init(0), "start the NVIDIA driver");
  int version = 0;
  check(api_.version(&version), "read the driver's version");
  if (version / 1000 < CUDA_VERSION / 1000) {
    fail("the NVIDIA driver is for CUDA ", version / 1000, ", and this module needs ",
         CUDA_VERSION / 1000);
  }
  int count = 0;
  check(api_.device_count(&count), "count the GPUs");
  if (ordinal >= count) fail("there is no GPU ", ordinal, ": the driver has ", count);
  check(api_.device(&device_, ordinal), "open the GPU");

  std::array<char, 256> letters{};
  check(api_.device_name(letters.data(), static_cast<int>(letters.size() - 1), device_),
        "read the GPU's name");
  name_ = letters.data();
  architecture_ = (10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)) +
                  attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

  CUcontext context = nullptr;
  check(api_.retain_context(&context, device_), "create a context");
  context_ = {context, [this](CUcontext /*primary*/) { api_.release_context(device_); }};
  const Current current(*this);
  CUstream created = nullptr;
  check(api_.create_stream(&created, CU_STREAM_NON_BLOCKING), "create a stream");
  stream_ = own(created, api_.destroy_stream);
}

int Card::attribute(CUdevice_attribute which) const {
  int value = 0;
  check(api_.device_attribute(&value, which, device_), "read the GPU's properties");
  return value;
}

void Card::check(CUresult result, std::string_view action) const {
  if (result == CUDA_SUCCESS) return;
  if (result == CUDA_ERROR_OUT_OF_MEMORY) fail("out of device memory: cannot ", action);
  const char* known = nullptr;
  api_.error_text(result, &known);
  const std::string reason = known != nullptr ? known : text("error ", static_cast<int>(result));
  if (std::ranges::count(kFatalResults, result) > 0) fail("the CUDA device is lost: ", reason);
  fail("cannot ", action, ": ", reason);
}

}  // namespace taper::cuda
