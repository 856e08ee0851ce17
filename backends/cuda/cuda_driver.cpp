#include "backends/cuda/cuda_driver.hpp"

#include <bit>

#include "base/fail.hpp"
#include "codegen/cuda_c.hpp"

namespace taper::cuda {

CudaDriver::CudaDriver(Loader loader, std::string_view number)
    : card_(loader, number),
      compiler_(loader, card_.architecture(), runtime::DiskCache::of_user("cuda")),
      transfers_(card_) {
  const Card::Current current(card_);
  const DriverApi& api = card_.api();
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  properties.location.id = card_.device();
  CUmemoryPool pool = nullptr;
  card_.check(api.create_pool(&pool, &properties), "create a memory pool");
  pool_ = card_.own(pool, api.destroy_pool);

  // Left alone, a pool hands all its free memory back at every wait, and has to map it again.
  std::size_t total = 0;
  card_.check(api.device_memory(&total, card_.device()), "read the GPU's memory size");
  cuuint64_t kept = total / 4;
  card_.check(api.set_pool_attribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
              "set up the memory pool");
}

std::string CudaDriver::description() const {
  return text(card_.name(), ", sm_", card_.architecture(), ", ", compiler_.name());
}

void* CudaDriver::allocate(std::size_t bytes) {
  constexpr std::size_t kGranule = codegen::kBindingAlignment;
  const Card::Current current(card_);
  CUdeviceptr address = 0;
  const CUresult result = card_.api().allocate(
      &address, (bytes + kGranule - 1) / kGranule * kGranule, pool_.get(), card_.stream());
  if (result != CUDA_SUCCESS) card_.check(result, text("allocate ", bytes, " bytes"));
  return std::bit_cast<void*>(address);
}

// This fails only on a lost device, which the next call reports.
void CudaDriver::release(void* buffer) noexcept {
  const Card::Current current(card_);
  card_.api().release(address_of(buffer), card_.stream());
}

void CudaDriver::write(void* buffer, const void* source, std::size_t bytes) {
  const Card::Current current(card_);
  transfers_.upload(address_of(buffer), static_cast<const std::byte*>(source), bytes);
}

void CudaDriver::read(const void* buffer, std::size_t offset, void* destination,
                      std::size_t bytes) {
  const Card::Current current(card_);
  transfers_.download(static_cast<std::byte*>(destination), address_of(buffer) + offset, bytes);
}

void* CudaDriver::compile(const codegen::Program& program) {
  const std::string entry = text("taper_", program.name);
  const std::string cubin = compiler_.cubin_of(codegen::print_cuda_c(program, entry));
  const Card::Current current(card_);
  CUmodule module = nullptr;
  card_.check(card_.api().load_module(&module, cubin.data()), "load a kernel");
  modules_.push_back(card_.own(module, card_.api().unload_module));
  CUfunction function = nullptr;
  card_.check(card_.api().module_function(&function, module, entry.c_str()), "load a kernel");
  return function;
}

void CudaDriver::launch(void* compiled, const codegen::Arguments& arguments) {
  if (arguments.groups > INT32_MAX) fail("a launch of ", arguments.groups, " groups is too large");
  values_.clear();
  for (const codegen::Binding& binding : arguments.bindings) {
    values_.push_back(address_of(binding.buffer) + binding.offset);
  }
  values_.insert(values_.end(), arguments.parameters.begin(), arguments.parameters.end());
  places_.clear();
  // CUDA's hosts are little-endian, so a narrow parameter starts where its slot does.
  for (std::uint64_t& value : values_) places_.push_back(&value);

  const Card::Current current(card_);
  card_.check(card_.api().launch(static_cast<CUfunction>(compiled),
                                 static_cast<unsigned>(arguments.groups), 1, 1, codegen::kGroupSize,
                                 1, 1, 0, card_.stream(), places_.data(), nullptr),
              "launch a kernel");
}

void CudaDriver::synchronize() {
  const Card::Current current(card_);
  card_.check(card_.api().wait_for_stream(card_.stream()), "wait for the GPU");
}

}  // namespace taper::cuda
