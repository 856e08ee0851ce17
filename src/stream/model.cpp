#include <string>

#include "base/fail.hpp"
#include "formats/limits.hpp"
#include "stream/make_model.hpp"
#include "stream/model_data.hpp"

namespace taper::stream {
namespace {

template <class T>
std::shared_ptr<const Plan<T>> make_plan(const graph::Graph& graph, std::string_view backend) {
  using namespace kernels::stream;
  if (!can_stream(backend)) {
    fail("backend '", backend, "' has no streaming kernels; cpu and reference do");
  }
  return std::make_shared<const Plan<T>>(graph,
                                         backend == "cpu" ? cpu_kernels<T>() : plain_kernels<T>());
}

Model make_named_model(const formats::ModelFile& file, const ModelOptions& options,
                       std::string_view name) {
  try {
    return make_model(file, options);
  } catch (const Error& error) {
    fail(name, ": ", error.what());
  }
}

}  // namespace

bool can_stream(std::string_view backend) { return backend == "cpu" || backend == "reference"; }

Model make_model(const formats::ModelFile& file, const ModelOptions& options,
                 std::string_view backend) {
  if (const auto rate = options.sample_rate;
      rate && !(*rate >= formats::kMinSampleRate && *rate <= formats::kMaxSampleRate)) {
    fail("the model's sample rate must be from ", formats::kMinSampleRate, " to ",
         static_cast<int>(formats::kMaxSampleRate), " Hz, got ", *rate);
  }
  ModelData data{.knobs = file.knobs,
                 .prewarm_frames = file.prewarm_frames,
                 .sample_rate = options.sample_rate ? options.sample_rate : file.sample_rate,
                 .loudness_db = file.loudness_db,
                 .input_level_dbu = file.input_level_dbu,
                 .output_level_dbu = file.output_level_dbu};
  if (options.dtype == DType::f32) {
    data.plan = make_plan<float>(file.graph, backend);
  } else if (options.dtype == DType::f64) {
    data.plan = make_plan<double>(file.graph, backend);
  } else {
    fail("a model streams in f32 or f64, not ", options.dtype);
  }
  if (file.knobs < 0 || file.knobs >= file.inputs()) {
    fail(file.knobs, " knobs leave no audio among the model's ", file.inputs(), " inputs");
  }
  data.input_channels = static_cast<int>(file.inputs()) - file.knobs;
  data.output_channels = static_cast<int>(file.outputs());
  return std::move(data).to_model();
}

Model Model::load(const std::filesystem::path& path, const ModelOptions& options) {
  return make_named_model(formats::read_model(path, {.size = options.size}), options,
                          path.string());
}

Model Model::from_memory(std::string_view content, const ModelOptions& options,
                         std::string_view name) {
  return make_named_model(formats::parse_model(content, name, {.size = options.size}), options,
                          name);
}

int Model::input_channels() const noexcept { return data_->input_channels; }
int Model::output_channels() const noexcept { return data_->output_channels; }
int Model::knobs() const noexcept { return data_->knobs; }
std::optional<double> Model::sample_rate() const noexcept { return data_->sample_rate; }
DType Model::dtype() const noexcept { return data_->plan.index() == 0 ? DType::f32 : DType::f64; }
std::optional<double> Model::loudness_db() const noexcept { return data_->loudness_db; }
std::optional<double> Model::input_level_dbu() const noexcept { return data_->input_level_dbu; }
std::optional<double> Model::output_level_dbu() const noexcept { return data_->output_level_dbu; }

}  // namespace taper::stream
