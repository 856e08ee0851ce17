#pragma once

#include <functional>
#include <vector>

#include "taper/taper.hpp"

// Work that reaches every kernel family, at sizes that take vector loads, teams and tiles.
namespace taper::test {

/// Seeded whole numbers from -4 to 4, whose sums are exact in any order.
using Draw = std::function<Tensor(const Shape&)>;
using Workload = std::function<std::vector<Tensor>(const Draw&)>;

std::vector<Tensor> elementwise_work(const Draw& draw);
std::vector<Tensor> reduction_work(const Draw& draw);
std::vector<Tensor> index_work(const Draw& draw);
std::vector<Tensor> matmul_work(const Draw& draw);
std::vector<Tensor> window_work(const Draw& draw);
std::vector<Tensor> norm_work(const Draw& draw);

std::vector<Tensor> results_on(Device device, const Workload& work, DType dtype = DType::f32);

/// `tolerance` is both relative and absolute.
void expect_like_reference(Device device, const Workload& work, DType dtype = DType::f32,
                           double tolerance = 0);

}  // namespace taper::test
