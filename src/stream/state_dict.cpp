#include "taper/stream/state_dict.hpp"

#include <utility>

#include "base/shape_math.hpp"
#include "formats/input_file.hpp"
#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/state_dict.hpp"

namespace taper::stream {
namespace {

template <class T>
std::shared_ptr<const Array> filled(std::string_view name, const Shape& shape,
                                    std::span<const T> values) {
  if (checked_numel(formats::printable(name), shape) != std::ssize(values)) {
    fail(formats::printable(name), ": ", values.size(), " values do not fill ", shape);
  }
  return std::make_shared<const Array>(Array::of<T>(shape, {values.begin(), values.end()}));
}

}  // namespace

StateDict StateDict::load(const std::filesystem::path& path) {
  const std::string name = formats::printable_path(path);
  return from_memory(
      formats::within(name, [&] { return formats::read_file(path, formats::kMaxStateDictBytes); }),
      name);
}

StateDict StateDict::from_memory(std::string_view content, std::string_view name) {
  StateDict result;
  result.tensors_ =
      formats::within(formats::printable(name), [&] { return formats::parse_state_dict(content); });
  return result;
}

void StateDict::set(std::string_view name, const Shape& shape, std::span<const float> values) {
  tensors_.insert_or_assign(std::string(name), filled(name, shape, values));
}

void StateDict::set(std::string_view name, const Shape& shape, std::span<const double> values) {
  tensors_.insert_or_assign(std::string(name), filled(name, shape, values));
}

void StateDict::merge(std::string_view prefix, const StateDict& module) {
  // A copy, since `module` may be this.
  for (auto& [name, tensor] : formats::NamedArrays(module.tensors_)) {
    tensors_.insert_or_assign(formats::prefixed(prefix, name), std::move(tensor));
  }
}

}  // namespace taper::stream
