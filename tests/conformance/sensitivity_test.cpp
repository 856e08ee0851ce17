// A bound wider than the values it guards makes a check that cannot fail. So each op is run with
// its results, and then its gradients, slightly wrong, and every plain case must notice.

#include <gtest/gtest.h>

#include "conformance/inputs.hpp"
#include "conformance/trial.hpp"
#include "taper/autodiff.hpp"
#include "taper/ops/elementwise.hpp"

namespace taper::conformance {
namespace {

// A record's function cannot capture.
const Op* sound_op = nullptr;
bool was_spoiled = false;

bool is_narrow(const Tensor& x) { return x.dtype() == DType::f16 || x.dtype() == DType::bf16; }

Results with_last_elements_wrong(Call& call) {
  Results results = sound_op->function(call);
  for (Tensor& result : results.tensors) {
    if (call.options.device == reference_device() || result.numel() == 0) continue;
    Tensor flat = result.flatten();
    const Tensor last = flat.select(0, -1);
    if (!isfinite(last).item<bool>()) continue;
    const Tensor error = is_floating_point(last.dtype())
                             ? (abs(last) + 1) * (is_narrow(last) ? 0.05 : 0.001)
                             : ones_like(last);
    flat.assign({{-1, {}}}, last.dtype() == DType::boolean ? ~last : last + error);
    result = flat.reshape(result.shape());
    was_spoiled = true;
  }
  return results;
}

Results with_gradients_wrong(Call& call) {
  for (Tensor& input : call.inputs) {
    if (call.options.device == reference_device() || !input.requires_grad()) continue;
    input = custom_gradient(input, {input}, [](const Tensor& g) {
      // A lone gradient can be small by chance.
      was_spoiled = was_spoiled || (g != 0).sum().item<std::int64_t>() > 1;
      return Tensors{g * (is_narrow(g) ? 1.25 : 1.01)};
    });
  }
  return sound_op->function(call);
}

void expect_noticed(Check check, Results (*spoiled)(Call&)) {
  int noticed = 0;
  for (const Op& op : all_ops()) {
    // A random chain's gradient may be 0 but for rounding.
    if (op.name == "chain" && check == Check::gradients) continue;
    sound_op = &op;
    Op faulty = op;
    faulty.function = spoiled;
    for (const Case& derived : cases_of(faulty, 1)) {
      if (derived.check != check || derived.arrangement != Arrangement::contiguous ||
          derived.is_tentative || derived.is_second_order || derived.sample.numel() > 2000) {
        continue;
      }
      const Trial trial(derived);
      was_spoiled = false;
      const bool has_failed = !trial.is_moot() && trial.run(Device("cpu")).has_value();
      if (!was_spoiled) continue;
      EXPECT_TRUE(has_failed) << derived;
      ++noticed;
    }
  }
  EXPECT_GT(noticed, 1000);
}

TEST(Bounds, NoticeOneWrongElement) { expect_noticed(Check::values, with_last_elements_wrong); }

TEST(Bounds, NoticeAGradientThatIsTooLarge) {
  expect_noticed(Check::gradients, with_gradients_wrong);
}

}  // namespace
}  // namespace taper::conformance
