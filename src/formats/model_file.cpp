#include "formats/model_file.hpp"

#include "formats/input_file.hpp"
#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/readers.hpp"

namespace taper::formats {
namespace {

ModelFile read_document(const JsonDocument& document, const ReadOptions& options) {
  if (!(options.size >= 0 && options.size <= 1)) {
    fail("the size must be from 0 to 1, got ", options.size);
  }
  const Json file = document.root();
  if (file.find("architecture")) return read_nam(file, options);
  if (file.find("model_data")) return read_guitarml(file);
  if (file.find("in_shape")) return read_keras(file);
  fail("this is not a model in a known format: it has no 'architecture' (NAM), 'model_data' ",
       "(GuitarML) or 'in_shape' (RTNeural, AIDA-X); a bare state_dict needs stream::Builder");
}

}  // namespace

double sample_rate_of(const Json& rate) {
  if (!rate.is_string()) return rate.number(kMinSampleRate, kMaxSampleRate);
  try {
    return JsonDocument::parse(rate.string()).root().number(kMinSampleRate, kMaxSampleRate);
  } catch (const Error&) {
    rate.refuse("must be a sample rate in Hz, but is ", excerpt(rate.string()));
  }
}

ModelFile read_model(const std::filesystem::path& path, const ReadOptions& options) {
  return within(printable_path(path), [&] {
    // A statement of its own, so that the text is freed before the graph is built.
    const JsonDocument document = JsonDocument::parse(read_file(path, kMaxJsonBytes));
    return read_document(document, options);
  });
}

ModelFile parse_model(std::string_view content, std::string_view name, const ReadOptions& options) {
  return within(printable(name),
                [&] { return read_document(JsonDocument::parse(content), options); });
}

}  // namespace taper::formats
