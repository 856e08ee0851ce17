#include <gtest/gtest.h>

#include "tests/support/program.hpp"

namespace taper::test {
namespace {

TEST(CommandLine, HelpAndVersionGoToStandardOutput) {
  for (const char* flag : {"--help", "--version"}) {
    const Outcome outcome = run_taper({flag});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_NE(outcome.out.find("taper"), std::string::npos);
    EXPECT_EQ(outcome.err, "");
  }
}

TEST(CommandLine, NoCommandIsBadUsageAndShowsTheHelp) {
  const Outcome outcome = run_taper({});
  EXPECT_EQ(outcome.status, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_NE(outcome.err.find("--help"), std::string::npos);
}

TEST(CommandLine, AnUnknownWordIsNamedInOneLine) {
  EXPECT_TRUE(is_refusal(run_taper({"frobnicate"}), "frobnicate"));
  EXPECT_TRUE(is_refusal(run_taper({"--frobnicate"}), "--frobnicate"));
  EXPECT_TRUE(is_refusal(run_taper({"two\nlines"}), "two lines"));
}

}  // namespace
}  // namespace taper::test
