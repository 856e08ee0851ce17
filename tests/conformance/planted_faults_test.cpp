#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "backends/reference/reference_backend.hpp"
#include "conformance/suite.hpp"
#include "conformance/trial.hpp"
#include "taper/autodiff.hpp"
#include "taper/ops/elementwise.hpp"

namespace taper::conformance {
namespace {

using backend::Instruction;
using backend::MapOp;
using backend::ReduceOp;
using backend::View;

/// Max pooling of f32, whose windows lose their last `lost` columns.
void pool(const op::Window& window, const View& x, const View& y, int lost) {
  const Shape& out = y.shape();
  for (std::int64_t i = 0; i < out.numel(); ++i) {
    const std::int64_t plane = i / out[3] / out[2];
    const float* values =
        x.data<float>() + (plane / out[1] * x.strides()[0]) + (plane % out[1] * x.strides()[1]);
    float best = -std::numeric_limits<float>::infinity();
    for (std::int64_t down = 0; down < window.kernel[0]; ++down) {
      for (std::int64_t across = 0; across < window.kernel[1] - lost; ++across) {
        const std::int64_t h = (i / out[3] % out[2] * window.stride[0]) +
                               (down * window.dilation[0]) - window.padding[0];
        const std::int64_t w =
            (i % out[3] * window.stride[1]) + (across * window.dilation[1]) - window.padding[1];
        if (h < 0 || w < 0 || h >= x.shape()[2] || w >= x.shape()[3]) continue;
        const float value = values[(h * x.strides()[2]) + (w * x.strides()[3])];
        if (value > best || value != value) best = value;
      }
    }
    y.data<float>()[i] = best;
  }
}

/// `reference`, with the fault that the device's name says.
class Faulty final : public backend::Backend {
 public:
  explicit Faulty(std::string_view fault) : fault_(fault) {}

  std::string description() const override { return fault_; }
  bool supports(DType dtype) const override {
    return fault_ != "few_dtypes" || dtype == DType::f32 || dtype == DType::i32 ||
           dtype == DType::boolean;
  }

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override {
    std::vector<Instruction> steps(expr.begin(), expr.end());
    const DType dtype = output.dtype;
    if (fault_ == "nan" && steps.back().op == MapOp::relu) {
      // x > 0 ? x : 0
      steps.back() = {MapOp::constant, dtype};
      steps.push_back({MapOp::lt, DType::boolean, {1, 0}});
      steps.push_back({MapOp::where, dtype, {2, 0, 1}});
    }
    if (fault_ == "gradient" && steps.back().op == MapOp::gelu_slope) {
      // About as far off as the derivative of gelu's tanh form.
      steps.push_back({MapOp::constant, dtype, {}, 1.0008});
      steps.push_back({MapOp::mul, dtype, {1, 2}});
    }
    sound_->map(steps, inputs, output);
  }

  void matmul(const View& left, const View& right, const View& output) override {
    View seen = left;
    if (fault_ == "strides" && left.strides() == Strides{1, left.shape()[0]}) {
      seen.layout.strides = Layout::contiguous(left.shape()).strides;
    }
    sound_->matmul(seen, right, output);
  }

  backend::Kernel prepare(const op::Composite& composite, std::span<const View> inputs) override {
    const auto* max_pool = std::get_if<op::MaxPool2d>(&composite);
    if (max_pool == nullptr || max_pool->with_indices || inputs[0].dtype != DType::f32) return {};
    return [window = max_pool->window, lost = fault_ == "pooling" ? 1 : 0](
               const op::Composite&, auto x, auto y) { pool(window, x[0], y[0], lost); };
  }

  void reduce(ReduceOp op, const View& input, const View& output) override {
    sound_->reduce(op, input, output);
  }
  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    sound_->scan(op, input, axis, output);
  }
  void gather(const View& source, int axis, const View& indices, const View& output) override {
    sound_->gather(source, axis, indices, output);
  }
  void scatter(backend::ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    sound_->scatter(op, values, axis, indices, target);
  }
  void argsort(const View& input, int axis, bool descending, const View& output) override {
    sound_->argsort(input, axis, descending, output);
  }

 private:
  std::string fault_;
  std::unique_ptr<backend::Backend> sound_ = reference::make_backend();
};

GroupResult check(const std::string& fault, const std::string& group) {
  if (std::ranges::count(backend_names(), "faulty") == 0) {
    backend::register_backend(
        "faulty", [](const char* device) -> backend::Backend* { return new Faulty(device); });
  }
  const DeviceChoice device("faulty:" + fault);
  return run_suite({&device, 1}, {.groups = {group}, .seed = 7}).at(0);
}

/// The group passes without the fault; with it, the report holds these words and the seed.
void expect_caught(const std::string& fault, const std::string& group,
                   std::initializer_list<std::string_view> words) {
  EXPECT_EQ(check("none", group).failure, "");
  const GroupResult result = check(fault, group);
  EXPECT_GT(result.failed, 0);
  EXPECT_NE(result.failure.find("seed 7"), std::string::npos) << result.failure;
  for (const std::string_view word : words) {
    EXPECT_NE(result.failure.find(word), std::string::npos) << word << " in " << result.failure;
  }
}

TEST(PlantedFault, AnOffByOneInPooling) {
  expect_caught("pooling", "module_max_pool1d", {"max_pool1d("});
}

TEST(PlantedFault, IgnoredStridesAreShownOnTheSmallestMatrixThatHasThem) {
  expect_caught("strides", "matmul", {"matmul([2,2] [2", "transposed"});
}

TEST(PlantedFault, ASwallowedNan) { expect_caught("nan", "relu", {"is 0, expected nan"}); }

TEST(PlantedFault, AWrongGradientFailsOnlyTheGradientsGroup) {
  expect_caught("gradient", "ad_gelu", {"the gradient of input 0"});
  EXPECT_EQ(check("gradient", "gelu").failed, 0);
}

// `reference` shares the rules, so only finite differences can see this.
TEST(PlantedFault, AWrongRuleThatEveryBackendShares) {
  const Op square{.name = "square",
                  .dtypes = kWideFloats,
                  .rounding = Rounding::relative,
                  .function = [](Call& c) -> Results {
                    return custom_gradient(c[0] * c[0], {c[0]},
                                           [x = c[0]](const Tensor& g) { return Tensors{g * x}; });
                  },
                  .samples = "[3]",
                  .is_program = true};
  int failed = 0;
  for (const Case& derived : cases_of(square, 1)) {
    const Trial trial(derived);
    if (trial.is_moot() || !trial.run(Device("cpu"))) continue;
    EXPECT_EQ(derived.check, Check::finite_differences);
    ++failed;
  }
  EXPECT_GT(failed, 0);
}

TEST(FewDtypes, TheOthersAreSkippedAndCounted) {
  for (const char* group : {"aggregation", "close", "gather_scatter", "ad_softmax"}) {
    const GroupResult result = check("few_dtypes", group);
    EXPECT_EQ(result.failure, "");
    EXPECT_GT(result.passed, 0);
    EXPECT_GT(result.skipped, 0);
  }
}

}  // namespace
}  // namespace taper::conformance
