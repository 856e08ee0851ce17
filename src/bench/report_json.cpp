#include <nlohmann/json.hpp>

#include "bench/memory_use.hpp"
#include "bench/report.hpp"
#include "kernels/target.hpp"
#include "runtime/os.hpp"

namespace taper::bench {
namespace {

using Json = nlohmann::ordered_json;

Json system_json() {
  Json system;
  system["taper"] = TAPER_VERSION;
  system["cpu"] = runtime::os::processor_name();
  system["instruction_set"] = kernels::name(kernels::active_target());
  system["cores"] = runtime::os::usable_cores();
  system["memory_bytes"] = total_memory();
  return system;
}

std::string envelope(Json system, Json results) {
  Json file;
  file["format"] = 1;
  file["system"] = std::move(system);
  file["results"] = std::move(results);
  // A file's name need not be UTF-8.
  return file.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json row_json(const Result& row) {
  Json json;
  json["suite"] = row.suite;
  json["case"] = row.case_name;
  json["backend"] = row.backend;
  json["dtype"] = name(row.dtype);
  json["threads"] = row.threads;
  if (row.stream) json["block"] = row.stream->block;
  json["status"] = name(row.status);
  if (row.status != Status::ok) {
    json["reason"] = row.reason;
    return json;
  }

  json["median_ns"] = row.median_ns();
  json["peak_bytes"] = row.peak_bytes;
  if (row.bytes_per_second > 0) json["bytes_per_second"] = row.bytes_per_second;
  if (const auto& comparison = row.comparison) {
    Json& speedup = json["speedup"];
    speedup["baseline"] = comparison->baseline;
    speedup["ratio"] = comparison->speedup.value;
    speedup["low"] = comparison->speedup.low;
    speedup["high"] = comparison->speedup.high;
    speedup["verdict"] = name(judge(comparison->speedup));
  }
  if (const auto& share = row.ceiling) {
    Json& ceiling = json["ceiling"];
    ceiling["resource"] = share->resource;
    ceiling["per_second"] = share->ceiling;
    ceiling["share"] = share->rate / share->ceiling;
  }
  if (row.stream) json["real_time_multiple"] = row.real_time_multiple();
  if (const auto& blocks = row.block_times) {
    Json& block_ns = json["block_ns"];
    block_ns["deadline"] = blocks->deadline;
    block_ns["p999"] = blocks->p999;
    block_ns["worst"] = blocks->worst;
  }
  json["samples_ns"] = row.samples_ns;
  return json;
}

}  // namespace

std::string results_json(std::span<const Result> results, std::span<const Contender> contenders,
                         std::string_view size) {
  Json system = system_json();
  for (const Contender& contender : contenders) {
    system["backends"][contender.name] = contender.description;
  }
  Json rows = Json::array();
  for (const Result& row : results) {
    rows.push_back(row_json(row));
    rows.back()["size"] = size;
  }
  return envelope(std::move(system), std::move(rows));
}

std::string contenders_json(std::span<const Contender> contenders) {
  Json rows = Json::array();
  for (const Contender& contender : contenders) {
    Json row;
    row["backend"] = contender.name;
    row["peer"] = contender.is_peer;
    row["available"] = contender.status == Status::ok;
    if (contender.status == Status::ok) {
      row["kind"] = name(contender.kind);
      row["device"] = contender.description;
      for (const DType dtype : contender.dtypes) row["dtypes"].push_back(name(dtype));
    } else {
      row["reason"] = contender.description;
    }
    rows.push_back(std::move(row));
  }
  return envelope(system_json(), std::move(rows));
}

std::string check_json(std::span<const conformance::GroupResult> results,
                       std::span<const DeviceChoice> devices, std::uint64_t seed) {
  Json system = system_json();
  for (const DeviceChoice& choice : devices) {
    system["backends"][choice.name()] = choice.device.description();
  }
  Json rows = Json::array();
  for (const conformance::GroupResult& result : results) {
    Json row;
    row["backend"] = result.backend;
    row["group"] = result.group;
    row["passed"] = result.passed;
    row["failed"] = result.failed;
    row["skipped"] = result.skipped;
    row["seed"] = seed;
    if (result.failed > 0) row["failure"] = result.failure;
    rows.push_back(std::move(row));
  }
  return envelope(std::move(system), std::move(rows));
}

}  // namespace taper::bench
