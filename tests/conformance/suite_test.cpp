#include "conformance/suite.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "conformance/case.hpp"
#include "tests/support/hardware.hpp"

namespace taper::conformance {
namespace {

TEST(Suite, EveryBackendPassesEveryGroup) {
  std::vector<DeviceChoice> devices{DeviceChoice("cpu+fusion")};
  for (const std::string& name : backend_names()) {
    if (name == "faulty" || name == "deferring" || test::lacks_hardware(name)) continue;
    devices.emplace_back(name);
  }
  for (const GroupResult& result : run_suite(devices)) {
    SCOPED_TRACE(result.group + " on " + result.backend);
    EXPECT_EQ(result.failed, 0) << result.failure;
    EXPECT_EQ(result.skipped, 0);
    EXPECT_GT(result.passed, 0);
  }
}

// Scripts read these names from `taper check --json`.
TEST(Suite, HasTheGroupsOfBurnsBackendTests) {
  std::istringstream names(
      "gelu prelu relu softmax sigmoid silu module_forward module_conv1d "
      "module_nearest_interpolate module_conv2d module_conv_transpose1d module_conv_transpose2d "
      "module_max_pool1d module_max_pool2d module_avg_pool1d module_avg_pool2d "
      "module_adaptive_avg_pool1d module_adaptive_avg_pool2d add aggregation arange arange_step "
      "arg bool cast cat recip clamp cos close div erf exp flatten full gather_scatter init log "
      "log1p map_comparison mask matmul maxmin mul neg permute flip argwhere_nonzero sign "
      "powf_scalar powf random repeat reshape select sin slice sqrt abs squeeze sub tanh transpose "
      "expand var display ad_broadcast ad_relu ad_gelu ad_conv1d ad_conv2d ad_conv_transpose1d "
      "ad_conv_transpose2d ad_max_pool1d ad_max_pool2d ad_avg_pool1d ad_avg_pool2d "
      "ad_adaptive_avg_pool1d ad_adaptive_avg_pool2d module_backward ad_complex ad_multithread "
      "ad_add ad_aggregation ad_maxmin ad_cat ad_cos ad_cross_entropy_loss ad_div ad_erf ad_exp "
      "ad_slice ad_gather_scatter ad_select ad_log ad_log1p ad_mask ad_matmul ad_mul ad_neg "
      "ad_recip ad_reshape ad_sin ad_softmax ad_sqrt ad_abs ad_sub ad_tanh ad_transpose ad_expand");
  const std::vector<std::string> groups = group_names();
  int count = 0;
  for (std::string name; names >> name; ++count) {
    EXPECT_TRUE(std::ranges::binary_search(groups, name)) << name;
  }
  EXPECT_EQ(count, 110);
}

// Without LibTorch, these are all that stands behind `reference`.
TEST(Suite, EveryOpHasLiteralValues) {
  for (const Op& op : all_ops()) {
    // Their own values are random; other records pin their moments and steps.
    if (op.name == "randn" || op.name == "chain" || op.name == "print") continue;
    const auto states_results = [](const Sample& example) {
      return !example.results.empty() || !example.gradients.empty();
    };
    EXPECT_TRUE(std::ranges::any_of(parse_samples(op.examples), states_results)) << op.name;
  }
}

}  // namespace
}  // namespace taper::conformance
