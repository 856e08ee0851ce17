#include <fmt/format.h>

#include <algorithm>

#include "bench/report.hpp"
#include "bench/table.hpp"
#include "formats/messages.hpp"

namespace taper::bench {
namespace {

/// Three significant digits, or all those before the point; below 1, two.
std::string rounded(double value) {
  const int decimals = value < 0.00995  ? 4
                       : value < 0.0995 ? 3
                       : value < 9.995  ? 2
                       : value < 99.95  ? 1
                                        : 0;
  return fmt::format("{:.{}f}", value, decimals);
}

std::string duration(double ns) {
  if (ns < 999.5) return rounded(ns) + " ns";
  if (ns < 999.5e3) return rounded(ns / 1e3) + " us";
  if (ns < 999.5e6) return rounded(ns / 1e6) + " ms";
  return rounded(ns / 1e9) + " s ";
}

bool is_baseline(const Result& row, std::span<const Result> results) {
  return std::ranges::any_of(results, [&](const Result& other) {
    return other.comparison && other.comparison->baseline == row.backend &&
           other.suite == row.suite && other.case_name == row.case_name &&
           other.threads == row.threads;
  });
}

enum Cell {
  kCase,
  kThreads,
  kBackend,
  kTime,
  kSpeedup,
  kInterval,
  kVerdict,
  kRealTime,
  kBlockTail,
  kBlockWorst,
  kCeiling,
  kMemory,
  kReason,
  kCellCount
};

std::vector<std::string> cells_of(const Result& row, std::span<const Result> results) {
  std::vector<std::string> cells(kCellCount);
  cells[kCase] = row.suite + '/' + row.case_name;
  cells[kThreads] = std::to_string(row.threads);
  cells[kBackend] = row.backend;
  if (row.status != Status::ok) {
    cells[kTime] = name(row.status);
    cells[kReason] = row.reason;
    return cells;
  }

  cells[kTime] = duration(row.median_ns());
  cells[kMemory] = fmt::format("{:.1f} MiB", static_cast<double>(row.peak_bytes) / (1U << 20U));
  if (row.comparison) {
    const Ratio& speedup = row.comparison->speedup;
    cells[kSpeedup] = rounded(speedup.value) + 'x';
    cells[kInterval] = rounded(speedup.low) + '-' + rounded(speedup.high);
    cells[kVerdict] = name(judge(speedup));
  } else if (is_baseline(row, results)) {
    cells[kVerdict] = "baseline";
  }
  if (row.stream) cells[kRealTime] = rounded(row.real_time_multiple()) + 'x';
  if (const auto& blocks = row.block_times) {
    cells[kBlockTail] = rounded(100 * blocks->p999 / blocks->deadline) + '%';
    cells[kBlockWorst] = rounded(100 * blocks->worst / blocks->deadline) + '%';
  }
  if (const auto& share = row.ceiling) {
    cells[kCeiling] =
        fmt::format("{:3.0f}% of {:.0f} {}", 100 * share->rate / share->ceiling,
                    share->ceiling / 1e9, share->resource == "memory" ? "GB/s" : "GFLOP/s");
  }
  return cells;
}

}  // namespace

std::string results_text(std::span<const Result> results) {
  std::vector<std::vector<std::string>> rows;
  for (const Result& row : results) rows.push_back(cells_of(row, results));
  std::string text = format_table({{"case"},
                                   {"threads", Align::right},
                                   {"backend"},
                                   {"time", Align::right},
                                   {"speed", Align::right},
                                   {"95% range", Align::right},
                                   {"verdict"},
                                   {"real time", Align::right},
                                   {"99.9%", Align::right},
                                   {"worst", Align::right},
                                   {"ceiling"},
                                   {"peak", Align::right},
                                   {"reason"}},
                                  rows);

  std::string notes;
  if (std::ranges::any_of(results, [](const Result& row) { return row.block_times.has_value(); })) {
    notes = "A stream's time is for a frame; 99.9% and worst are block times over the deadline.\n";
  }
  for (const Summary& summary : summarize(results)) {
    notes += formats::printable(
        fmt::format("{}, {} thread{}: {} is {}x {} (geometric mean of {} cases; lowest {}x, {})",
                    summary.suite, summary.threads, summary.threads == 1 ? "" : "s",
                    summary.backend, rounded(summary.geometric_mean), summary.baseline,
                    summary.cases, rounded(summary.lowest), summary.lowest_case));
    notes += '\n';
  }
  return notes.empty() ? text : text + '\n' + notes;
}

std::string contenders_text(std::span<const Contender> contenders) {
  std::vector<std::vector<std::string>> rows;
  for (const Contender& contender : contenders) {
    std::string kind = "unavailable";
    if (contender.status == Status::ok) {
      kind = fmt::format("{}{}", name(contender.kind), contender.is_peer ? " (peer)" : "");
    }
    std::string dtypes;
    for (const DType dtype : contender.dtypes) {
      dtypes += fmt::format("{}{}", dtypes.empty() ? "" : " ", name(dtype));
    }
    rows.push_back({contender.name, kind, dtypes, contender.description});
  }
  return format_table({{"backend"}, {"kind"}, {"dtypes"}, {"device"}}, rows);
}

}  // namespace taper::bench
