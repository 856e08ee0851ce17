#include "apps/taper/suites/catalog.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

#include <filesystem>

#include "apps/taper/suites/stream_suites.hpp"
#include "apps/taper/suites/tensor_suites.hpp"
#include "base/fail.hpp"

namespace taper::app {
namespace {

using bench::Case;

std::vector<Case> all_cases(const CaseOptions& options) {
  std::vector<Case> cases;
  const auto add = [&](const char* suite, const std::vector<bench::TensorCase>& descriptions) {
    for (const bench::TensorCase& description : descriptions) {
      cases.push_back(bench::make_case(suite, description, options.dtype));
    }
  };
  add("ops", ops_suite(options));
  add("kernels", kernels_suite(options));
  add("shapes", shapes_suite(options));
  std::ranges::move(layers_suite(options), std::back_inserter(cases));
  return cases;
}

bool matches(const std::string& pattern, const Case& work) {
  return fnmatch(pattern.c_str(), work.suite.c_str(), 0) == 0 ||
         fnmatch(pattern.c_str(), work.id().c_str(), 0) == 0;
}

/// A file goes by its stem, unless another word has that stem too.
std::string name_of_file(const std::string& word, std::span<const std::string> what) {
  const std::filesystem::path stem = std::filesystem::path(word).stem();
  const bool is_shared = std::ranges::any_of(what, [&](const std::string& other) {
    return other != word && std::filesystem::path(other).stem() == stem;
  });
  return is_shared ? word : stem.string();
}

[[noreturn]] void fail_to_match(const std::string& word, std::span<const Case> cases) {
  const std::string suite = word.substr(0, word.find('/'));
  std::vector<std::string> suites;
  std::vector<std::string> names;
  for (const Case& work : cases) {
    if (work.name == word) fail("unknown case '", word, "'; did you mean ", work.id(), '?');
    if (suites.empty() || suites.back() != work.suite) suites.push_back(work.suite);
    if (work.suite == suite) names.push_back(work.name);
  }
  if (!names.empty()) {
    fail(fmt::format("unknown case '{}'; {} has {}", word, suite, fmt::join(names, ", ")));
  }
  fail(fmt::format("'{}' is no suite, case or file; the suites are {}", word,
                   fmt::join(suites, ", ")));
}

}  // namespace

std::vector<Case> select_cases(std::span<const std::string> what, const CaseOptions& options) {
  if (!what.empty() && what[0] == "layer") return {layer_case(what.subspan(1), options)};
  const std::vector<std::string> by_default = {"ops", "layers/dense_16_16", "layers/gru_16_16",
                                               "layers/lstm_1_24"};
  const std::vector<Case> cases = all_cases(options);
  std::vector<Case> chosen;
  const auto choose = [&](const Case& work) {
    if (std::ranges::count(chosen, work.id(), &Case::id) == 0) chosen.push_back(work);
  };
  for (const std::string& word : what.empty() ? by_default : what) {
    bool found = false;
    for (const Case& work : cases) {
      if (!matches(word, work)) continue;
      choose(work);
      found = true;
    }
    if (found) continue;
    if (std::error_code ignored; !std::filesystem::exists(word, ignored))
      fail_to_match(word, cases);
    choose(model_case(word, name_of_file(word, what), options));
  }
  return chosen;
}

}  // namespace taper::app
