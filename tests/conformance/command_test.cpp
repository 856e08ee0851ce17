#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "kernels/target.hpp"
#include "tests/support/program.hpp"
#include "tests/support/sanitizers.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

TEST(CheckCommand, GivesARowAGroupAndAResultForEachBackend) {
  const ScratchFolder folder;
  const Outcome outcome = run_taper({"check", "relu", "ad_relu", "-B", "reference,cpu", "cpu",
                                     "cpu+fusion", "--json", folder / "check.json"});
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_EQ(outcome.err, "");
  EXPECT_TRUE(outcome.out.starts_with("group"));
  EXPECT_NE(outcome.out.find("\nad_relu "), std::string::npos);

  const auto file = nlohmann::json::parse(folder.read("check.json"));
  EXPECT_EQ(file.at("format"), 1);
  EXPECT_TRUE(file.at("system").at("backends").contains("cpu"));
  std::string cells;
  for (const auto& result : file.at("results")) {
    cells +=
        result.at("group").get<std::string>() + '/' + result.at("backend").get<std::string>() + ' ';
    EXPECT_GT(result.at("passed"), 0);
    EXPECT_EQ(result.at("failed"), 0);
    EXPECT_EQ(result.at("skipped"), 0);
  }
  EXPECT_EQ(
      cells,
      "ad_relu/reference ad_relu/cpu ad_relu/cpu+fusion relu/reference relu/cpu relu/cpu+fusion ");
}

// Suite.EveryBackendPassesEveryGroup has the active one.
TEST(CheckCommand, CpuPassesOnEveryOtherInstructionSet) {
  if (kIsSanitized) GTEST_SKIP() << "the kernels' own tests run each set under the sanitizers";
  for (const auto target : kernels::supported_targets()) {
    if (target == kernels::active_target()) continue;
    const std::string setting = "TAPER_CPU_TARGET=" + std::string(kernels::name(target));
    const Outcome outcome = run_taper({"check", "-B", "cpu"}, {setting});
    EXPECT_EQ(outcome.status, 0) << setting << '\n' << outcome.out << outcome.err;
  }
}

TEST(CheckCommand, RefusesBadArgumentsBeforeItRuns) {
  const ScratchFolder folder;
  EXPECT_TRUE(is_refusal(run_taper({"check", "-B", "abacus"}), "unknown backend 'abacus'"));
  EXPECT_TRUE(is_refusal(run_taper({"check", "rellu", "-B", "cpu"}), "unknown group 'rellu'"));
  EXPECT_TRUE(is_refusal(run_taper({"check", "--seed", "-1"}), "--seed"));
  EXPECT_TRUE(is_refusal(run_taper({"check", "--json", folder / "absent/check.json"}), "absent"));
  EXPECT_TRUE(is_refusal(run_taper({"check", "neg", "--json", ""}), "--json"));
  EXPECT_TRUE(is_refusal(run_taper({"check", "neg,rellu", "-B", "cpu"}), "unknown group 'rellu'"));
  EXPECT_TRUE(
      is_refusal(run_taper({"check", "neg"}, {"TAPER_NUM_THREADS=x"}), "TAPER_NUM_THREADS"));
}

TEST(CheckCommand, FailsIfTheMatrixCannotBeWritten) {
  const Outcome outcome =
      run_command({"/bin/sh", "-c", "\"$0\" check neg -B cpu >/dev/full", taper_program()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_NE(outcome.err.find("cannot write to standard output"), std::string::npos);
}

TEST(CheckCommand, ABrokenModuleIsRefusedByNameAndOtherwisePassedOver) {
  const ScratchFolder folder;
  folder.write("taper_backend_broken.so", "not a library");
  const std::vector<std::string> path{"TAPER_BACKEND_PATH=" + folder.path().string()};
  EXPECT_TRUE(is_refusal(run_taper({"check", "-B", "broken"}, path), "'broken' is unavailable"));
  const Outcome outcome = run_taper({"check", "neg"}, path);
  EXPECT_EQ(outcome.status, 0);
  EXPECT_NE(outcome.err.find("'broken' is unavailable"), std::string::npos);
}

}  // namespace
}  // namespace taper::test
