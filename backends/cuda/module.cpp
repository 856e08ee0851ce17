#include "backends/cuda/cuda_backend.hpp"

TAPER_BACKEND_MODULE(taper::cuda::CudaBackend)
