#include "apps/taper/bench_command.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <span>

#include "apps/taper/long_run.hpp"
#include "base/fail.hpp"
#include "bench/harness.hpp"
#include "bench/memory_use.hpp"
#include "bench/report.hpp"
#include "bench/worker.hpp"
#include "formats/messages.hpp"

namespace taper::app {
namespace {

std::vector<int> thread_counts(const std::vector<int>& asked) {
  std::vector<int> counts;
  for (const int count : asked) {
    if (std::ranges::count(counts, count) == 0) counts.push_back(count);
  }
  return counts.empty() ? std::vector{num_threads()} : counts;
}

std::string_view name(CaseSize size) {
  constexpr std::array kNames = {"smoke", "standard", "full"};
  return kNames[static_cast<std::size_t>(size)];
}

std::vector<bench::Case> make_cases(std::span<const Choice> choices,
                                    const std::optional<std::string>& json) {
  std::vector<bench::Case> cases;
  for (const Choice& choice : choices) {
    cases.push_back(choice.make());
    std::error_code absent;
    if (json && choice.file && std::filesystem::equivalent(*json, *choice.file, absent)) {
      fail("--json ", *json, " would replace the model ", *choice.file);
    }
  }
  return cases;
}

std::vector<bench::Result> measure_with_progress(std::span<const bench::Case> cases,
                                                 std::span<const bench::Contender> contenders,
                                                 const bench::Launch& launch,
                                                 const BenchOptions& options) {
  const double default_budget = options.cases.size == CaseSize::smoke ? 0.003 : 0.5;
  const ProgressLine progress;
  return bench::measure(cases, contenders,
                        {.launch = launch,
                         .threads = thread_counts(options.threads),
                         .budget = bench::Seconds(options.budget.value_or(default_budget)),
                         .memory_limit = bench::free_memory() / 2,
                         .on_progress = std::bind_front(&ProgressLine::show, &progress)});
}

}  // namespace

ExitStatus list_backends(const BackendsOptions& options) {
  bench::serve_if_worker({});
  check_surroundings(options.json);
  const auto contenders = bench::all_contenders({.arguments = options.arguments});
  deliver(bench::contenders_text(contenders), options.json, bench::contenders_json(contenders));
  return ExitStatus::success;
}

ExitStatus run_bench(const BenchOptions& options) {
  if (options.tune) setenv("TAPER_AUTOTUNE", "1", 1);
  const std::vector<std::string> everything = {"*"};
  const bool lists_all = options.list && options.what.empty();
  const auto choices = choose_cases(lists_all ? everything : options.what, options.cases);
  bench::serve_if_worker(
      [&](const std::string& id) { return std::ranges::find(choices, id, &Choice::id)->make(); });

  const std::vector<bench::Case> cases = make_cases(choices, options.json);
  if (options.list) {
    for (const bench::Case& work : cases) fmt::print("{}\n", formats::printable(work.id()));
    return ExitStatus::success;
  }
  check_surroundings(options.json);

  const bench::Launch launch{.arguments = options.arguments,
                             .timeout = bench::Seconds(options.timeout)};
  const auto contenders = bench::choose_contenders(options.backends, launch);
  const auto results = measure_with_progress(cases, contenders, launch, options);
  deliver(bench::results_text(results), options.json,
          bench::results_json(results, contenders, name(options.cases.size)));
  const bool any_bad = std::ranges::any_of(results, [](const bench::Result& row) {
    return row.status == bench::Status::wrong || row.status == bench::Status::failed;
  });
  return any_bad ? ExitStatus::failed : ExitStatus::success;
}

}  // namespace taper::app
