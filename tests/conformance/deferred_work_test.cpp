// A backend may keep memory of its own and return before its work is done, as a GPU does.

#include <gtest/gtest.h>

#include <functional>
#include <utility>

#include "backends/reference/reference_backend.hpp"
#include "bench/tensor_case.hpp"
#include "conformance/suite.hpp"
#include "taper/ops/elementwise.hpp"

namespace taper::conformance {
namespace {

using backend::ReduceOp;
using backend::View;

std::vector<std::function<void()>> pending;
int finished = 0;

/// `reference`, but nothing runs until someone waits for it.
class Deferring final : public backend::Backend {
 public:
  std::string description() const override { return "defers its work"; }
  bool supports(DType /*dtype*/) const override { return true; }
  DeviceKind kind() const override { return DeviceKind::software_gpu; }

  void synchronize() override {
    for (const auto& work : std::exchange(pending, {})) {
      work();
      ++finished;
    }
  }
  void release(void* buffer, std::size_t bytes) noexcept override {
    synchronize();
    Backend::release(buffer, bytes);
  }
  void write(void* buffer, const void* source, std::size_t bytes) override {
    synchronize();
    Backend::write(buffer, source, bytes);
  }
  void read(const void* buffer, std::size_t offset, void* destination, std::size_t bytes) override {
    synchronize();
    Backend::read(buffer, offset, destination, bytes);
  }

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override {
    defer(&Backend::map, std::vector(expr.begin(), expr.end()),
          std::vector(inputs.begin(), inputs.end()), output);
  }
  void reduce(ReduceOp op, const View& input, const View& output) override {
    defer(&Backend::reduce, op, input, output);
  }
  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    defer(&Backend::scan, op, input, axis, output);
  }
  void gather(const View& source, int axis, const View& indices, const View& output) override {
    defer(&Backend::gather, source, axis, indices, output);
  }
  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    defer(&Backend::scatter, op, values, axis, indices, target);
  }
  void argsort(const View& input, int axis, bool descending, const View& output) override {
    defer(&Backend::argsort, input, axis, descending, output);
  }
  void matmul(const View& left, const View& right, const View& output) override {
    defer(&Backend::matmul, left, right, output);
  }

 private:
  template <class Primitive, class... Arguments>
  void defer(Primitive primitive, const Arguments&... arguments) {
    pending.emplace_back([=, this] { std::invoke(primitive, *sound_, arguments...); });
  }

  std::unique_ptr<Backend> sound_ = reference::make_backend();
};

class DeferredWork : public ::testing::Test {
 protected:
  static void SetUpTestSuite() {
    backend::register_backend("deferring",
                              [](const char*) -> backend::Backend* { return new Deferring; });
  }
};

TEST_F(DeferredWork, OpsThatReadValuesWaitForThem) {
  const std::array devices{DeviceChoice("deferring"), DeviceChoice("deferring+fusion")};
  const Options options{.groups = {"argwhere_nonzero", "close", "cross_entropy", "display", "div",
                                   "module_backward", "one_hot", "random"}};
  for (const GroupResult& result : run_suite(devices, options)) {
    EXPECT_EQ(result.failure, "");
    EXPECT_GT(result.passed, 0);
  }
}

TEST_F(DeferredWork, ABenchmarksClockStopsOnlyWhenTheDeviceHasFinished) {
  const bench::TensorCase negation{.inputs = {{{4}}},
                                   .function = [](bench::Inputs x) { return -x[0]; }};
  const auto runner = make_case("suite", negation, DType::f32).prepare("deferring");
  const int before = finished;
  runner->run(5);
  EXPECT_EQ(finished - before, 5);
}

}  // namespace
}  // namespace taper::conformance
