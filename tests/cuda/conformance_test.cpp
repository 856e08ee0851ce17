#include "conformance/trial.hpp"
#include "tests/cuda/simulated_test.hpp"

namespace taper::test {
namespace {

using CudaConformance = SimulatedTest;

// The host's compiler takes minutes over these kernels, so scripts/release-check runs this.
TEST_F(CudaConformance, DISABLED_EveryCasePassesOnTheSimulator) {
  const Device device = new_device();
  int cases = 0;
  for (const conformance::Op& op : conformance::all_ops()) {
    for (const conformance::Case& check : conformance::cases_of(op, 1)) {
      const conformance::Trial trial(check);
      if (trial.is_moot()) continue;
      ++cases;
      EXPECT_EQ(trial.run(device).value_or(""), "") << check;
    }
  }
  EXPECT_GT(cases, 0);
  RecordProperty("cases", cases);
  RecordProperty("kernels", simulator().compilations);
}

}  // namespace
}  // namespace taper::test
