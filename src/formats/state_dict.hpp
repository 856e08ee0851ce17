#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/json.hpp"
#include "formats/layers.hpp"

namespace taper::formats {

using NamedArrays = std::map<std::string, std::shared_ptr<const Array>>;

/// An object of nested lists.
NamedArrays named_arrays(const Json& object);

/// A state_dict as JSON, bare or under the key "state_dict", or as safetensors.
NamedArrays parse_state_dict(std::string_view content);

/// `name` after `prefix`, with a dot between them unless the prefix is empty or ends in one.
std::string prefixed(std::string_view prefix, std::string_view name);

/// Hands out a PyTorch module's tensors by the prefix of their names, such as "rec.", and
/// remembers which it has not been asked for.
class StateDictReader {
 public:
  explicit StateDictReader(NamedArrays tensors);

  std::optional<Array> find(std::string_view prefix, std::string_view name);
  Array get(std::string_view prefix, std::string_view name);

  /// Of a Linear or a convolution.
  WeightAndBias weight_and_bias(std::string_view prefix);
  /// Of one layer of an LSTM or a GRU.
  RecurrentWeights recurrent(std::string_view prefix, std::int64_t layer_index);
  /// A tensor "eps", which some exporters add, wins over `epsilon`.
  BatchNormWeights batch_norm(std::string_view prefix, double epsilon);

  /// The names of the tensors that were handed out since the last call.
  std::vector<std::string> newly_taken() { return std::exchange(newly_taken_, {}); }

  /// Throws, naming the tensors that no layer has taken.
  void require_all_used() const;
  /// Throws, naming the tensors that have been taken but are not among `names`.
  void require_all_taken_among(const std::vector<std::string>& names) const;

 private:
  NamedArrays unused_;
  NamedArrays used_;
  std::vector<std::string> newly_taken_;
};

}  // namespace taper::formats
