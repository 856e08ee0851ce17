// The streaming benchmarks and the example, run as users run them.

#include <gtest/gtest.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "tests/support/program.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

using nlohmann::json;

/// y = 2 x.
constexpr std::string_view kDoubler = R"({"in_shape": [null, null, 1], "layers": [
    {"type": "dense", "shape": [null, null, 1], "weights": [[[2]], [0]]}]})";

class StreamPrograms : public testing::Test {
 protected:
  /// The results of a short `taper bench`, which must succeed.
  json bench(std::vector<std::string> words) {
    words.insert(words.begin(), "bench");
    words.insert(words.end(), {"--smoke", "--json", folder / "results.json"});
    const Outcome outcome = run_taper(words);
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
    return json::parse(folder.read("results.json"))["results"];
  }

  ScratchFolder folder;
};

TEST_F(StreamPrograms, EveryLayerIsVerifiedAndTimedOnBothTables) {
  const json rows = bench({"layers", "-B", "cpu,reference"});
  EXPECT_EQ(rows.size(), 40U);
  for (const json& row : rows) {
    ASSERT_EQ(row["status"], "ok") << row;
    EXPECT_EQ(row["block"], 64);
    EXPECT_EQ(row["dtype"], "f32");
    EXPECT_NEAR(row["real_time_multiple"].get<double>() * row["median_ns"].get<double>(),
                1e9 / 48000, 1e-6);
    EXPECT_NEAR(row["block_ns"]["deadline"].get<double>(), 64e9 / 48000, 1e-6);
    EXPECT_LE(row["block_ns"]["p999"], row["block_ns"]["worst"]);
  }
}

TEST_F(StreamPrograms, OneLayerTakesRtNeuralsArguments) {
  const json rows =
      bench({"layer", "gru", "0.01", "3", "13", "-B", "cpu", "--block", "17", "--dtype", "f64"});
  ASSERT_EQ(rows.size(), 1U);
  EXPECT_EQ(rows[0]["case"], "gru_3_13");
  EXPECT_EQ(rows[0]["status"], "ok");
  EXPECT_EQ(rows[0]["block"], 17);
  EXPECT_EQ(rows[0]["dtype"], "f64");
}

TEST_F(StreamPrograms, BadLayerArgumentsAreNamed) {
  const auto layer = [](const char* type, const char* seconds, const char* in, const char* out) {
    return run_taper({"bench", "layer", type, seconds, in, out});
  };
  EXPECT_TRUE(is_refusal(run_taper({"bench", "layer", "lstm"}), "TYPE SECONDS IN OUT"));
  EXPECT_TRUE(is_refusal(layer("rnn", "1", "1", "8"), "got 'rnn'"));
  EXPECT_TRUE(is_refusal(layer("lstm", "nan", "1", "8"), "SECONDS must be"));
  EXPECT_TRUE(is_refusal(layer("lstm", "1", "0", "8"), "IN must be"));
  EXPECT_TRUE(is_refusal(layer("lstm", "1", "1", "8.5"), "OUT must be a whole number"));
  EXPECT_TRUE(is_refusal(layer("tanh", "1", "4", "8"), "IN and OUT to be equal"));
  EXPECT_TRUE(is_refusal(layer("conv1d", "1", "2000", "2000"), "over the limit"));
}

TEST_F(StreamPrograms, ModelFilesGoByTheirStemsUnlessThoseClash) {
  const std::string first = folder.write("a/gain.json", kDoubler);
  const std::string second = folder.write("b/gain.json", kDoubler);
  const json rows = bench({folder.write("amp.json", kDoubler), first, second, "-B", "cpu"});
  ASSERT_EQ(rows.size(), 3U);
  EXPECT_EQ(rows[0]["suite"], "model");
  EXPECT_EQ(rows[0]["case"], "amp");
  EXPECT_EQ(rows[0]["status"], "ok");
  EXPECT_EQ(rows[1]["case"], first);
  EXPECT_EQ(rows[2]["case"], second);
}

TEST_F(StreamPrograms, AFileThatIsNoModelIsRefusedByName) {
  EXPECT_TRUE(is_refusal(run_taper({"bench", folder.write("amp.nam", "{")}), "amp.nam"));
  EXPECT_TRUE(is_refusal(run_taper({"bench", folder / "absent.nam"}), "absent.nam"));
}

TEST_F(StreamPrograms, TheExampleRunsAModel) {
  const Outcome outcome = run_command({PLAY_MODEL, folder.write("amp.json", kDoubler)});
  EXPECT_EQ(outcome.out, "a 440 Hz tone of peak 0.250 comes out with peak 0.500\n") << outcome.err;
}

TEST_F(StreamPrograms, TheExampleIsUnderTwoMegabytes) {
#if !defined(NDEBUG) || defined(__SANITIZE_ADDRESS__) || !defined(__linux__)
  GTEST_SKIP() << "the limit is for a stripped release build";
#else
  EXPECT_LT(std::filesystem::file_size(PLAY_MODEL), 2'000'000U);
#endif
}

}  // namespace
}  // namespace taper::test
