#include <gtest/gtest.h>

#include <utility>

#include "tests/support/allocations.hpp"
#include "tests/support/errors.hpp"
#include "tests/tensor/values.hpp"

namespace taper::test {
namespace {

TEST(Views, ShareStorageAndAllocateNothing) {
  const Tensor x = counting({4, 6, 8});
  const std::int64_t before = heap_calls();
  const Tensor views[] = {x.reshape({24, -1}),
                          x.transpose(0, 2),
                          x.narrow(1, 2, 3),
                          x.permute({2, 0, 1}),
                          x.flip(1),
                          x.select(0, -1),
                          x.unsqueeze(0),
                          x.flatten(),
                          x.expand({2, 4, 6, 8}),
                          x.slice(2, 1, {}, 3),
                          x.slice({{1, 2}}).squeeze()};
  EXPECT_EQ(heap_calls(), before);
  for (const Tensor& view : views) EXPECT_EQ(buffer_of(view), buffer_of(x));
}

TEST(Views, ReshapeCopiesOnlyWhereNoStridesWillDo) {
  const Tensor x = counting({2, 3});
  EXPECT_EQ(buffer_of(x.transpose(0, 1).reshape({3, 1, 2})), buffer_of(x));
  EXPECT_EQ(values(x.transpose(0, 1).reshape({6})), (Floats{0, 3, 1, 4, 2, 5}));
}

TEST(Writes, AreNeverSeenThroughAnotherHandle) {
  Tensor x = counting({2, 2});
  const Tensor copy = x;
  Tensor row = x.select(0, 1);
  x += 10;
  row.assign({{0, 1}}, -1);
  EXPECT_EQ(values(x), (Floats{10, 11, 12, 13}));
  EXPECT_EQ(values(copy), (Floats{0, 1, 2, 3}));
  EXPECT_EQ(values(row), (Floats{-1, 3}));
}

TEST(Writes, WorkInPlaceOnUniqueStorage) {
  Tensor x = counting({2, 3});
  const void* buffer = buffer_of(x);
  x *= 2;
  EXPECT_EQ(buffer_of(x), buffer);
  x.assign({{}, {1, 3}}, from_data({7.0F, 8.0F}, {2}));
  EXPECT_EQ(buffer_of(x), buffer);
  EXPECT_EQ(values(x), (Floats{0, 7, 8, 6, 7, 8}));
}

TEST(Writes, ReadAnOverlappingOperandAsItWas) {
  Tensor x = counting({2, 2});
  x += x.transpose(0, 1);
  EXPECT_EQ(values(x), (Floats{0, 3, 3, 6}));
  Tensor line = counting({4});
  line.assign({{1, 4}}, line.slice(0, 0, 3));
  EXPECT_EQ(values(line), (Floats{0, 0, 1, 2}));
  line += line;
  EXPECT_EQ(values(line), (Floats{0, 0, 2, 4}));
  line.assign({{}}, line.flip(0));
  EXPECT_EQ(values(line), (Floats{4, 2, 0, 0}));
}

TEST(Writes, GiveEachElementOfABroadcastViewItsOwnValue) {
  Tensor x = ones({1}).expand({3});
  x += counting({3});
  EXPECT_EQ(values(x), (Floats{1, 2, 3}));
  Tensor y = ones({1}).expand({3});
  y.assign({{1, 2}}, 5);
  EXPECT_EQ(values(y), (Floats{1, 5, 1}));
}

TEST(Writes, ARefusedOneLeavesTheTensorAsItWas) {
  Tensor x = from_data({4, 6}, {2});
  EXPECT_TRUE(throws_with("[3, 2]", [&] { x += ones({3, 2}, {.dtype = DType::i32}); }));
  EXPECT_TRUE(throws_with("zero", [&] { x /= from_data({2, 0}, {2}); }));
  EXPECT_TRUE(throws_with("0.5", [&] { x.assign({{}}, 0.5); }));
  EXPECT_EQ(values(x), (Floats{4, 6}));
}

TEST(Rvalues, LendTheirStorageToTheResult) {
  Tensor x = counting({8});
  const void* buffer = buffer_of(x);
  EXPECT_EQ(buffer_of(relu(1 - (std::move(x) * 2))), buffer);
}

TEST(Rvalues, ThatShareStorageAreNotOverwritten) {
  const Tensor x = counting({3});
  EXPECT_EQ(values(-Tensor(x) + x.flip(0)), (Floats{2, 0, -2}));
  EXPECT_EQ(values(x), (Floats{0, 1, 2}));
}

TEST(FromData, CopiesItsSource) {
  Floats source{1, 2};
  const Tensor x = from_data(source, {2});
  source[0] = 9;
  EXPECT_EQ(values(x), (Floats{1, 2}));
}

}  // namespace
}  // namespace taper::test
