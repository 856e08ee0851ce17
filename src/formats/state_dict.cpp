#include "formats/state_dict.hpp"

#include <utility>

#include "formats/input_file.hpp"
#include "formats/limits.hpp"
#include "formats/messages.hpp"
#include "formats/safetensors.hpp"

namespace taper::formats {
namespace {

std::string first_names(const NamedArrays& tensors) {
  constexpr std::size_t kShown = 4;
  std::string names;
  std::size_t count = 0;
  for (const auto& [name, array] : tensors) {
    if (count == kShown) return text(names, " and ", tensors.size() - kShown, " more");
    names += (count++ == 0 ? "" : ", ") + excerpt(name);
  }
  return names;
}

}  // namespace

NamedArrays named_arrays(const Json& object) {
  NamedArrays tensors;
  for (const auto& [name, lists] : object.members()) {
    if (!tensors.emplace(name, std::make_shared<const Array>(lists.numbers())).second) {
      lists.refuse("appears twice");
    }
  }
  return tensors;
}

NamedArrays parse_state_dict(std::string_view content) {
  check_file_size(content.size(), kMaxStateDictBytes);
  if (!is_safetensors(content)) {
    const JsonDocument document = JsonDocument::parse(content);
    return named_arrays(document.root().find("state_dict").value_or(document.root()));
  }
  NamedArrays tensors;
  for (const StoredTensor& tensor : parse_safetensors(content)) {
    tensors[tensor.name] = std::make_shared<const Array>(
        Array{tensor.dtype, tensor.shape, {tensor.bytes.begin(), tensor.bytes.end()}});
  }
  return tensors;
}

std::string prefixed(std::string_view prefix, std::string_view name) {
  return text(prefix, prefix.empty() || prefix.ends_with('.') ? "" : ".", name);
}

StateDictReader::StateDictReader(NamedArrays tensors) : unused_(std::move(tensors)) {}

std::optional<Array> StateDictReader::find(std::string_view prefix, std::string_view name) {
  const std::string key = prefixed(prefix, name);
  used_.insert(unused_.extract(key));
  const auto found = used_.find(key);
  if (found == used_.end()) return std::nullopt;
  newly_taken_.push_back(key);
  return *found->second;
}

Array StateDictReader::get(std::string_view prefix, std::string_view name) {
  std::optional<Array> array = find(prefix, name);
  if (!array) {
    fail("the state_dict has no '", name, "' under the prefix ", excerpt(prefix),
         unused_.empty() ? "" : "; still unused are ", first_names(unused_));
  }
  return std::move(*array);
}

WeightAndBias StateDictReader::weight_and_bias(std::string_view prefix) {
  return {get(prefix, "weight"), find(prefix, "bias")};
}

RecurrentWeights StateDictReader::recurrent(std::string_view prefix, std::int64_t layer_index) {
  const auto name = [&](std::string_view stem) { return text(stem, "_l", layer_index); };
  RecurrentWeights weights{get(prefix, name("weight_ih")), get(prefix, name("weight_hh"))};
  // A module has both biases or neither.
  if (find(prefix, name("bias_ih")) || find(prefix, name("bias_hh"))) {
    weights.bias_ih = get(prefix, name("bias_ih"));
    weights.bias_hh = get(prefix, name("bias_hh"));
  }
  return weights;
}

BatchNormWeights StateDictReader::batch_norm(std::string_view prefix, double epsilon) {
  find(prefix, "num_batches_tracked");
  if (const std::optional<Array> stored = find(prefix, "eps")) {
    if (stored->shape.numel() != 1) fail("expected one number in 'eps', got ", stored->shape);
    epsilon = stored->to_vector<double>().front();
  }
  return {get(prefix, "running_mean"), get(prefix, "running_var"), find(prefix, "weight"),
          find(prefix, "bias"), epsilon};
}

void StateDictReader::require_all_used() const {
  if (unused_.empty()) return;
  fail("the state_dict has ", counted(std::ssize(unused_), "unused tensor"), ": ",
       first_names(unused_));
}

void StateDictReader::require_all_taken_among(const std::vector<std::string>& names) const {
  NamedArrays others = used_;
  for (const std::string& name : names) others.erase(name);
  if (others.empty()) return;
  fail("the state_dict has ", counted(std::ssize(others), "unused tensor"),
       ", of layers that do not lead to the output: ", first_names(others));
}

}  // namespace taper::formats
