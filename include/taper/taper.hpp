#pragma once

// The tensor library. Streaming is in <taper/stream.hpp>.

#include "taper/autodiff.hpp"
#include "taper/compile.hpp"
#include "taper/device.hpp"
#include "taper/error.hpp"
#include "taper/ops/activation.hpp"
#include "taper/ops/convolution.hpp"
#include "taper/ops/creation.hpp"
#include "taper/ops/elementwise.hpp"
#include "taper/ops/indexing.hpp"
#include "taper/ops/joining.hpp"
#include "taper/ops/loss.hpp"
#include "taper/ops/matmul.hpp"
#include "taper/ops/normalization.hpp"
#include "taper/ops/pooling.hpp"
#include "taper/ops/random.hpp"
#include "taper/ops/sequence.hpp"
#include "taper/ops/sorting.hpp"
#include "taper/tensor.hpp"
