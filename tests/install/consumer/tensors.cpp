#include <iostream>
#include <taper/taper.hpp>
#include <taper/testing.hpp>

int main() {
  using namespace taper;
  const Tensor x = from_data({1.0F, -2.0F}, {2}, {.device = testing::setup_device()}).with_grad();
  const Tensor gradient = backward((x * x).sum())[x];
  testing::assert_close(gradient, x * 2);
  std::cout << gradient << '\n';
}
