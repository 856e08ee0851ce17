#include "runtime/fusion/compose.hpp"

#include <random>

#include "tensor/access.hpp"
#include "tests/fusion/comparison.hpp"

namespace taper::test {
namespace {

/// Never a copy, if `x` is contiguous.
Tensor random_view(Tensor x, std::minstd_rand& random) {
  const auto pick = [&](std::int64_t bound) { return static_cast<std::int64_t>(random()) % bound; };
  Shape shape{x.numel()};
  for (const std::int64_t factor : {2, 3, 2}) {
    if (shape[0] % factor != 0 || pick(3) == 0) continue;
    shape[0] /= factor;
    shape.push_back(factor);
  }
  if (pick(2) == 0) x = x.reshape(shape);
  for (std::int64_t steps = pick(4); steps > 0; --steps) {
    const auto axis = static_cast<int>(pick(x.rank()));
    const std::int64_t start = pick(x.size(axis));
    const std::array views{x.transpose(0, axis), x.flip(axis),
                           x.slice(axis, start, {}, 1 + pick(3)), x.narrow(axis, 0, start + 1),
                           x.rank() < 6 ? x.unsqueeze(axis) : x};
    x = views[pick(views.size())];
  }
  return x;
}

TEST(Compose, SeesWhatAViewOfACopySees) {
  const Tensor memory = arange(144).reshape({4, 6, 6});
  int composed = 0;
  for (std::uint_fast32_t trial = 1; trial <= 2000; ++trial) {
    std::minstd_rand random(trial * 7919);
    Tensor source = random_view(memory, random);
    if (trial % 4 == 0) source = source.flatten().clone().unsqueeze(1).expand({-1, 2});
    const Tensor view = random_view(source.clone(), random);
    const auto layout = fusion::compose(TensorAccess::layout(source), TensorAccess::layout(view));
    if (!layout) continue;
    ++composed;
    TensorAccess::layout(source) = *layout;
    ASSERT_TRUE(agree(source, view)) << "trial " << trial;
  }
  EXPECT_GT(composed, 1000);
}

}  // namespace
}  // namespace taper::test
