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
  if (file.find("model_data")) return read_guitarml(file);
  fail("this is not a model in a known format: it has no 'model_data' (GuitarML)");
}

}  // namespace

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
