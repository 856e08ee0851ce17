#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/model_file.hpp"
#include "tests/formats/model_text.hpp"
#include "tests/support/errors.hpp"
#include "tests/support/scratch_folder.hpp"

namespace taper::test {
namespace {

using namespace std::string_literals;

std::string refusal(const std::string& content, double size = 1) {
  return error_of([&] { return formats::parse_model(content, "amp.json", {.size = size}); });
}

testing::AssertionResult is_refused(const std::string& content, std::string_view cause,
                                    double size = 1) {
  const std::string message = refusal(content, size);
  if (message.starts_with("amp.json: ") && message.find(cause) != std::string::npos &&
      message == formats::printable(message)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "expected \"" << cause << "\", got: " << message;
}

struct Damage {
  std::string_view from;
  std::string_view to;
  std::string_view cause;
};

void expect_refusals(const std::string& file, const std::vector<Damage>& damages) {
  ASSERT_EQ(refusal(file), "no error");
  for (const auto& [from, to, cause] : damages) {
    EXPECT_TRUE(is_refused(replaced(file, from, to), cause));
  }
}

std::string repeated(std::string_view piece, std::int64_t count) {
  std::string whole;
  for (std::int64_t i = 0; i < count; ++i) whole += piece;
  return whole;
}

TEST(Refusal, NamesWhatWasPassedInPlaceOfAModel) {
  EXPECT_TRUE(is_refused("", "empty"));
  EXPECT_TRUE(is_refused("\xef\xbb\xbf \r\n", "empty"));
  EXPECT_TRUE(is_refused("\n<!DOCTYPE html>", "HTML"));
  EXPECT_TRUE(is_refused("version https://git-lfs.example/spec/v1\n", "Git LFS pointer"));
  EXPECT_TRUE(is_refused("PK\3\4\0\0"s, "PyTorch checkpoint"));
  EXPECT_TRUE(is_refused("\xff\xfe{\0}\0"s, "UTF-16"));
  EXPECT_TRUE(is_refused("[1, 2]", "the top level must be an object, but is a list of 2"));
  EXPECT_TRUE(is_refused(R"({"weight": [[1]]})", "state_dict needs stream::Builder"));
}

TEST(Refusal, QuotesBrokenJsonWhereItBreaks) {
  EXPECT_TRUE(is_refused("{\"a\": [1,\n {\"b\": 2,}]}",
                         R"(line 2, column 10, in a[1], near '{"a": [1, {"b": 2,}]}')"));
  const std::string indent = "\r\n" + std::string(40, ' ');
  EXPECT_TRUE(is_refused("[0.25," + indent + "0.5," + indent, "after '[0.25, 0.5, '"));
  EXPECT_TRUE(is_refused("[0.25" + indent + ";" + indent + "0.5]", "near '[0.25 ; 0.5]'"));
  EXPECT_TRUE(is_refused(R"({"a": {"b": [1, 2.)", R"(truncated: it ends in a.b[1], after '{"a")"));
  EXPECT_TRUE(
      is_refused("{\"name\": \"caf\xe9\"}", R"(caf\xe9"}': invalid string: ill-formed UTF-8)"));
  EXPECT_TRUE(is_refused(R"({} {})", "expected end of input"));
  for (const char* number : {"NaN", "Infinity", "-Infinity", "1e999"}) {
    EXPECT_TRUE(is_refused(text(R"({"w": [0, )", number, "]}"), "w[1] is not a finite number"));
  }
}

TEST(Refusal, OfGuitarMlNamesTheLayerAndTheCause) {
  expect_refusals(
      small_guitarml(),
      {{R"("num_layers": 2)", R"("num_layers": 1)", "4 unused tensors: 'rec.bias_hh_l1'"},
       {R"("num_layers": 2)", R"("num_layers": 3)", "rec layer 2 (gru): the state_dict has no"},
       {R"("hidden_size": 1)", R"("hidden_size": 2)", "hidden_size 2 needs a weight_hh of shape"},
       {R"("input_size": 2)", R"("input_size": 3)", "weight_ih of shape [3, 3], got [3, 2]"},
       {R"("output_size": 1)", R"("output_size": 2)", "lin (dense): output_size is 2"},
       {"GRU", "RNN", "unit_type must be LSTM or GRU, but is 'RNN'"},
       {R"("skip": 1)", R"("skip": 2)", "adds 2 inputs to 1 output"},
       {R"("skip": 1)", R"("skip": 1, "skip": 0)", "model_data has 'skip' twice"},
       {"true", "false", "1 unused tensor: 'lin.bias'"},
       {"[0.3, -0.4]", "[0.3]", "rec.weight_ih_l0[1] is ragged"},
       {"[0.15, 0.25, 0.35]", "[0.15, 0.25]", "bias_ih of shape [3], got [2]"},
       {"0.125", "1e39", "lin (dense): a weight is 1e+39, which is not finite in f32"},
       {"0.125", R"("0.125")", "lin.bias[0] must be a number, but is the string '0.125'"}});
}

TEST(Refusal, OfKerasNamesTheLayerAndTheCause) {
  expect_refusals(
      small_keras(),
      {{R"("lstm", "shape": [null, null, 1])", R"("lstm", "shape": [null, null, 16])",
        "layer 6 (lstm): declares 16 units in its shape, but its kernel has 4 columns (1 unit)"},
       {"prelu", R"(new\nkind)", R"(layer 3 (new\x0akind): the layer type 'new\x0akind' is not)"},
       {"tanh", "swish", "layer 0 (dense): the activation 'swish'"},
       {"[3, 4]]", "[3]]", "its bias, weights[1], must have shape [2], but has [1]"},
       {"[3, 4]]", "[3, 4], [5]]", "expected 1 or 2 in the list of weights, got 3"},
       {"[3]", "[0]", "layers[1].dilation[0] is 0"},
       {"[3]", "[2.5]", "must be a whole number, but is 2.5"},
       {R"("groups": 2)", R"("groups": 3)", "2 channels do not divide into 3 groups"},
       {"[2, 5]", "[2, -5]", "layer 2 (batchnorm): variance plus epsilon must be positive"},
       {"[[[0.25]]]", "[[[1, 2, 3]]]", "must be 1 slope or 2"},
       {"valid", "same", "layer 4 (conv2d): its shape declares 1 output, but it has 2"},
       {"[[0.7, 0.8, 0.9], [1, 1, 1]]", "[0.7, 0.8, 0.9]", "reset_after"},
       {"{", R"({"in_skip": 2,)", "in_skip must be true or false, but is 2"},
       {"{", R"({"samplerate": "48k",)", "must be a sample rate in Hz, but is '48k'"}});
}

TEST(Refusal, OfNamNamesTheLayerAndTheCause) {
  expect_refusals(
      small_wavenet(),
      {{"0.7.0", "0.8.0", "version is '0.8.0'"},
       {"0.7.0", "0.4.9", "version is '0.4.9'"},
       {"WaveNet", "Sequential", "but is 'Sequential'"},
       {"[1, 4]", "[1, 4, 8]", "array 0 layer 2 (kernel 2, dilation 8): weights is too short"},
       {"[1, 4]", "[1]", "weights is too long: it has 82 numbers, and the config needs 52"},
       {"[1, 4]", "[1, -4]", "config.layers[0].dilations[1] is -4"},
       {"[1, 4]", "[1000000, 1000000]", "the receptive field"},
       {"Tanh", "Wobble", "config.layers[0].activation is 'Wobble'"},
       {"blended", "mixed", "must be none, gated or blended"},
       {"[3]", "[3, 3]", "kernel_sizes has 2 entries for 1 dilation"},
       {"[0.5]", "[0.5, 0.5]", "negative_slopes must have shape [1]"},
       {R"("input_size": 2)", R"("input_size": 3)", "is 3, but its input has 2 channels"},
       {R"("condition_size": 1)", R"("condition_size": 2)", "but the condition has 1 channel"},
       {R"("head_size": 1)", R"("head_size": 2)", "but the head before it has 2"},
       {R"("channels": 1,)", R"("channels": 1, "bottleneck": 2,)", "has no layer1x1"},
       {R"("groups": 1)", R"("groups": 2)", "do not divide into 2 groups"},
       {"[1, 2]", "[2, 1]", "allowed_channels must rise to the array's 2 channels"},
       {"44100", "0", "sample_rate is 0"}});
  EXPECT_TRUE(is_refused(small_wavenet(), "size must be from 0 to 1", 1.5));
}

TEST(Refusal, OfAContainerCoversTheSubmodelsThatAreNotChosen) {
  expect_refusals(small_container(),
                  {{"[2]", "[2, 2]", "submodels[0].model.weights is too long"},
                   {"[2]", "[1e40]", "submodel 0 filter (conv1d): a weight is 1e+40"},
                   {"1.0", "0.5", "submodels[1].max_value must be above the one before it"},
                   {"1.0", "0.9", "must be at least 1"},
                   {"{", R"({"sample_rate": 48000,)", "44100 Hz, but the rest has 48000 Hz"}});
}

TEST(Refusal, StatesTheLimitThatWasPassed) {
  EXPECT_TRUE(is_refused(repeated("[", 100000), "nested deeper than the limit of 64"));
  EXPECT_TRUE(is_refused('[' + repeated("0,", formats::kMaxJsonValues), "limit of 1000000 values"));
  EXPECT_TRUE(is_refused(R"({"a": ")" + std::string(2 << 20, 'x'), "a has a string or gap longer"));

  const auto activations = [](int width, int count) {
    const std::string layer =
        text(R"({"type": "activation", "activation": "relu", "shape": [)", width, "]}");
    return keras_file(width, repeated(layer + ',', count - 1) + layer);
  };
  EXPECT_TRUE(is_refused(activations(16385, 1), "limits of 1 to 16384"));
  EXPECT_TRUE(is_refused(activations(16384, 64), "channels in all layers"));
  EXPECT_TRUE(is_refused(activations(1, 16385), "the limit is 16384"));
  EXPECT_TRUE(is_refused(
      nam_file("ConvNet",
               R"("channels": 1, "in_channels": 32, "dilations": [1000000], "batchnorm": false,
                  "activation": "Tanh")",
               noise(67)),
      "past samples that convolutions keep"));
}

TEST(Refusal, OfAPathNamesItAndTheSystemsReason) {
  const ScratchFolder folder;
  const auto message = [](const std::string& path) {
    return error_of([&] { return formats::read_model(path); });
  };
  EXPECT_EQ(message(folder / "absent.nam"),
            folder / "absent.nam" + ": cannot open the file: No such file or directory");
  EXPECT_EQ(message(folder.path()), folder.path().string() + ": this is a folder, not a file");
  const std::string large = folder.write("large.nam", "{");
  std::filesystem::resize_file(large, formats::kMaxJsonBytes + 1);
  EXPECT_EQ(message(large), large + ": the file is larger than the limit of 16 MiB");
}

// error_of lets any other exception through, and the sanitizers catch the rest.
TEST(Refusal, IsTheOnlyWayThatADamagedFileFails) {
  for (const std::string& file :
       {small_guitarml(), small_keras(), small_wavenet(), small_container()}) {
    for (std::size_t at = 0; at < file.size(); ++at) {
      ASSERT_NE(refusal(file.substr(0, at)), "no error");
      if (std::isdigit(static_cast<unsigned char>(file[at])) == 0 || file[at - 1] == '.') continue;
      const std::size_t length = file.find_first_of(",]}\"", at) - at;
      for (const char* value : {"0", "-1", "3", "16384", "1048576", "1e18", "null", "[]", "{}"}) {
        const std::string message = refusal(std::string(file).replace(at, length, value), 0);
        ASSERT_TRUE(message == "no error" || message.starts_with("amp.json: ")) << message;
      }
      at += length;
    }
  }
}

}  // namespace
}  // namespace taper::test
