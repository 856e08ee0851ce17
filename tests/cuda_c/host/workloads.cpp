#include "tests/cuda_c/host/workloads.hpp"

#include <gtest/gtest.h>

#include "taper/testing.hpp"

namespace taper::test {

std::vector<Tensor> elementwise_work(const Draw& draw) {
  return {draw({2051}) * draw({2051}), draw({48, 48}).transpose(0, 1) - draw({48}).flip(0)};
}

std::vector<Tensor> reduction_work(const Draw& draw) {
  const Tensor x = draw({2, 2100});
  return {x.sum(1), x.argmax(1)};
}

std::vector<Tensor> index_work(const Draw& draw) {
  const Tensor x = draw({2, 1300});
  const Tensor order = argsort(x, 1);
  return {x.cumsum(1), order, gather(x, 1, order), scatter_add(x, 1, order / 5, draw({2, 1300}))};
}

std::vector<Tensor> matmul_work(const Draw& draw) {
  return {matmul(draw({2, 70, 19}), draw({2, 19, 35})),
          matmul(draw({600, 9}).transpose(0, 1), draw({600, 10})),
          linear(draw({35, 21}), draw({37, 21}), draw({37}))};
}

std::vector<Tensor> window_work(const Draw& draw) {
  const Tensor x = draw({1, 3, 9, 10}).with_grad();
  const Tensor weight = draw({10, 3, 3, 3}).with_grad();
  const Tensor y = conv2d(x, weight, draw({10}), {.stride = 2, .padding = 2});
  const Gradients gradients = backward(y, {.gradient = draw(y.shape())});
  return {y.detach(), gradients[x], gradients[weight],
          max_pool2d(x.detach(), {.kernel_size = 3, .stride = 2, .padding = 1})};
}

std::vector<Tensor> norm_work(const Draw& draw) {
  const Tensor x = draw({9, 300}).with_grad();
  const Tensor weight = draw({300}).with_grad();
  const Tensor y = layer_norm(x, {300}, weight, draw({300}));
  const Gradients gradients = backward(y, {.gradient = draw(y.shape())});
  return {softmax(x.detach(), 1), y.detach(), gradients[x], gradients[weight]};
}

std::vector<Tensor> results_on(Device device, const Workload& work, DType dtype) {
  manual_seed(1);
  return work([&](const Shape& shape) {
    return randint(-4, 5, shape, {DType::i32, Device("cpu")}).to(dtype).to(device);
  });
}

void expect_like_reference(Device device, const Workload& work, DType dtype, double tolerance) {
  const Device reference("reference");
  const std::vector<Tensor> expected = results_on(reference, work, dtype);
  const std::vector<Tensor> actual = results_on(device, work, dtype);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NO_THROW(
        taper::testing::assert_close(actual[i].to(reference), expected[i], {tolerance, tolerance}))
        << "result " << i << " in " << dtype;
  }
}

}  // namespace taper::test
