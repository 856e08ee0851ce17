#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/fusion/graph.hpp"

namespace taper::fusion {

/// Parts of a graph, written out as numbers: a key that is equal only for equal parts.
class Signature {
 public:
  void add(std::int64_t word) { words_.push_back(word); }
  void add(const Value& value);
  /// All but which values the outputs are.
  void add(const Node& node);
  void add(const Access& access);
  void add(const backend::Instruction& instruction);

  std::size_t bytes() const { return words_.size() * sizeof(std::int64_t); }
  void reserve(std::size_t words) { words_.reserve(words); }
  bool operator==(const Signature& other) const = default;

  struct Hash {
    std::size_t operator()(const Signature& signature) const;
  };

 private:
  void add(const Layout& layout);
  void add(const Action& action);

  std::vector<std::int64_t> words_;
};

}  // namespace taper::fusion
