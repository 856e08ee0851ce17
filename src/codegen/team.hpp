#pragma once

#include <vector>

#include "codegen/launch.hpp"

namespace taper::codegen {

/// Lines of elements, each to be folded into a few values.
struct Lines {
  std::int64_t count;
  std::int64_t length;
  bool is_dense;  ///< Neighbours on a line are nearer in memory than neighbouring lines.
};

/// Calls `run` with the size of Team that suits the lines, which is a Choice unless they are small.
/// No thread gets more than `most_steps` elements, unless a whole group is too few.
void choose_team(Context& context, std::string_view family, DType dtype, const Lines& lines,
                 std::int64_t most_steps, FunctionRef<void(int size)> run);

/// The neighbouring threads that share one line.
class Team {
 public:
  using Values = std::vector<Value>;

  /// Runs `body` with a team of `size` for each of `lines`.
  static void run(Launch& launch, int size, std::int64_t lines,
                  FunctionRef<void(const Team&)> body);

  /// The threads that fill up the last group repeat the last line, and get no elements.
  Value line() const { return line_; }
  /// Shares out the indices from `first` to below `limit`.
  void for_each(Value first, Value limit, FunctionRef<void(Value)> body) const;
  void once(FunctionRef<void()> body) const;

  /// Folds the members' values, and gives the result to each.
  Values combine(const Values& own, FunctionRef<Values(const Values&, const Values&)> fold) const;
  /// The sum of term(i) for i below `count`.
  Value sum(Type type, Value count, FunctionRef<Value(Value)> term) const;

 private:
  Team(int size, Value lines);

  int size_;
  Value member_;
  Value line_;
  Value is_active_;
};

}  // namespace taper::codegen
