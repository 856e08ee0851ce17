#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <sstream>
#include <thread>

#include "tests/bench/process_state.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

using nlohmann::json;

bool holds(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

class BenchCommand : public testing::Test {
 protected:
  Outcome run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--json", folder_ / "results.json"});
    return run_taper(arguments,
                     {"TAPER_BACKEND_PATH=" PLANTED_FOLDER, "PLANTED_LOG=" + folder_ / "workers"});
  }

  json saved() const { return json::parse(folder_.read("results.json")); }

  json row(const std::string& backend) const {
    const json file = saved();
    for (const json& result : file.at("results")) {
      if (result.at("backend") == backend) return result;
    }
    return json::object();
  }

  /// Waits a little, since an orphan takes a moment to die.
  bool workers_have_ended() const {
    std::istringstream log(folder_.read("workers"));
    for (int id = 0, waits = 0; log >> id;) {
      while (process_state(id) != 'Z') {
        if (++waits > 500) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    }
    return true;
  }

  ScratchFolder folder_;
};

TEST_F(BenchCommand, EachFaultyBackendLosesOnlyItsOwnRow) {
  const Outcome outcome =
      run({"bench", "ops/add", "--smoke", "--timeout", "2", "-B", "planted:wrong,planted:crash",
           "cpu", "planted:hang", "planted:throw", "planted:crash_on_load", "planted:talk"});
  EXPECT_EQ(outcome.status, 1) << outcome.err;

  const auto expect_no_time = [&](const char* backend, const char* status, const char* reason) {
    const json result = row(backend);
    EXPECT_EQ(result.at("status"), status) << result;
    EXPECT_TRUE(holds(result.at("reason"), reason)) << result;
    EXPECT_FALSE(result.contains("median_ns")) << result;
    EXPECT_TRUE(holds(outcome.out, reason)) << outcome.out;
  };
  expect_no_time("planted:wrong", "wrong", "element 143 is");
  expect_no_time("planted:crash", "failed", "crashed: Aborted");
  expect_no_time("planted:crash_on_load", "failed", "crashed: Aborted");
  expect_no_time("planted:hang", "failed", "hung");
  expect_no_time("planted:throw", "failed", "out of luck");

  EXPECT_GT(row("cpu").at("median_ns"), 0);
  EXPECT_EQ(row("planted:talk").at("speedup").at("baseline"), "cpu");
  EXPECT_FALSE(holds(outcome.out, "chatter"));
  EXPECT_FALSE(holds(outcome.out, "stack trace"));
  EXPECT_TRUE(workers_have_ended());
}

TEST_F(BenchCommand, NoWorkerOutlivesAKilledHarness) {
  const Outcome outcome = run({"bench", "ops/add", "--smoke", "-B", "planted:talk,planted:orphan"});
  EXPECT_EQ(outcome.status, 128 + SIGKILL);
  EXPECT_TRUE(workers_have_ended());
}

TEST_F(BenchCommand, ADtypeThatABackendLacksIsUnsupportedAndNoFailure) {
  const Outcome outcome =
      run({"bench", "ops/add", "--smoke", "--dtype", "f64", "-B", "planted:wrong", "cpu"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(row("planted:wrong").at("status"), "unsupported");
  EXPECT_EQ(row("cpu").at("dtype"), "f64");
}

TEST_F(BenchCommand, WritesARowForEachCaseThreadCountAndBackend) {
  const Outcome outcome = run({"bench", "ops/*lu", "ops/relu", "--smoke", "--threads", "1,2", "2",
                               "-B", "reference", "cpu", "cpu"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "") << "progress is for terminals only";
  EXPECT_TRUE(holds(outcome.out, "x reference (geometric mean of 3 cases")) << outcome.out;

  const json file = saved();
  EXPECT_EQ(file.at("format"), 1);
  EXPECT_GE(file.at("system").at("cores"), 1);
  ASSERT_EQ(file.at("results").size(), 3 * 2 * 2);
  const json& last = file.at("results").back();
  EXPECT_EQ(last.at("suite"), "ops");
  EXPECT_EQ(last.at("case"), "silu");
  EXPECT_EQ(last.at("backend"), "cpu");
  EXPECT_EQ(last.at("threads"), 2);
  EXPECT_GE(last.at("samples_ns").size(), 5);
  EXPECT_EQ(last.at("ceiling").at("resource"), "memory");
}

TEST_F(BenchCommand, ByDefaultSkipsReferenceAndWhatIsUnavailable) {
  EXPECT_EQ(run({"bench", "ops/add", "--smoke"}).status, 0);
  EXPECT_EQ(row("cpu").at("status"), "ok");
  EXPECT_TRUE(row("reference").empty());
  EXPECT_TRUE(row("planted").empty());
}

TEST_F(BenchCommand, EveryTensorCaseIsRightOnCpuAndInThePeer) {
  std::vector<std::string> arguments = {"bench",   "ops", "kernels", "shapes",
                                        "--smoke", "-B",  "cpu"};
  if (holds(run_taper({"backends"}).out, "torch-direct")) arguments.emplace_back("torch-direct");
  const Outcome outcome = run(arguments);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const json results = saved().at("results");
  EXPECT_GT(results.size(), 50);
  for (const json& result : results) EXPECT_EQ(result.at("status"), "ok") << result;
}

TEST_F(BenchCommand, RefusesBadInputInOneLineAndKeepsTheOldResults) {
  folder_.write("results.json", "old");
  EXPECT_TRUE(is_refusal(run({"bench", "ops", "-B", "cpu,cpv"}), "unknown backend 'cpv'"));
  EXPECT_TRUE(is_refusal(run({"bench", "ops", "-B", "planted"}), "no fault was named"));
  EXPECT_TRUE(is_refusal(run({"bench", "ops/ad"}), "unknown case 'ops/ad'; ops has add, matmul"));
  EXPECT_TRUE(is_refusal(run({"bench", "relu"}), "did you mean ops/relu?"));
  EXPECT_TRUE(is_refusal(run({"bench", "opps"}), "the suites are ops, kernels"));
  EXPECT_TRUE(is_refusal(run({"bench", "--threads", "0"}), "from 1 to 1024, got '0'"));
  EXPECT_TRUE(is_refusal(run({"bench", "--budget", "nan"}), "--budget"));
  EXPECT_TRUE(is_refusal(run({"bench", "--full", "--smoke"}), "excludes"));
  EXPECT_TRUE(
      is_refusal(run_taper({"bench", "--json", folder_ / "absent/a.json"}), "absent/a.json"));
  EXPECT_EQ(folder_.read("results.json"), "old");
}

TEST_F(BenchCommand, ListsTheCasesThatAGlobMatches) {
  EXPECT_EQ(run_taper({"bench", "*/sum_axis[01]", "--list"}).out,
            "shapes/sum_axis0\nshapes/sum_axis1\n");
}

TEST_F(BenchCommand, BackendsGivesDtypesOrTheReasonForBeingUnavailable) {
  const Outcome outcome = run({"backends"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(row("reference").at("dtypes").size(), 8);
  EXPECT_EQ(row("cpu").at("available"), true);
  EXPECT_EQ(row("planted").at("available"), false);
  EXPECT_TRUE(holds(outcome.out, "no fault was named")) << outcome.out;
}

}  // namespace
}  // namespace taper::test
