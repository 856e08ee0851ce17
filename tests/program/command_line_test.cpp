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
  EXPECT_TRUE(is_refusal(run_taper({"frobnicate"}),
                         "'frobnicate'; the commands are backends, check, bench"));
  EXPECT_TRUE(is_refusal(run_taper({"--frobnicate"}), "--frobnicate"));
  EXPECT_TRUE(is_refusal(run_taper({"two\nlines"}), "two lines"));
  EXPECT_TRUE(is_refusal(run_taper({"latin\xe9"}), "latin\\xe9"));
  EXPECT_EQ(run_taper({"--frobnicate"}).err.rfind("taper:"), 0);
}

TEST(CommandLine, ADecimalCommaIsNotSkipped) {
  for (const char* option : {"--budget", "--timeout", "--block"}) {
    EXPECT_TRUE(is_refusal(run_taper({"bench", "--list", option, "0,5"}), "got '0,5'"));
  }
  for (const char* option : {"--size", "--model-rate", "--block"}) {
    EXPECT_TRUE(is_refusal(run_taper({"run", "a.nam", "a.wav", "-o", "b.wav", option, "0,1"}),
                           "got '0,1'"));
  }
  EXPECT_TRUE(is_refusal(run_taper({"info", "a.nam", "--size", "0,1"}), "got '0,1'"));
  EXPECT_EQ(run_taper({"bench", "--list", "--budget", ".5e-1", "--block", "+8"}).status, 0);
}

TEST(CommandLine, AnOptionIsNotTakenForTheNameOfTheResults) {
  EXPECT_TRUE(is_refusal(run_taper({"bench", "--json", "--smoke"}), "--json"));
  EXPECT_TRUE(is_refusal(run_taper({"backends", "--json", "-"}), "a file's name, got '-'"));
}

}  // namespace
}  // namespace taper::test
