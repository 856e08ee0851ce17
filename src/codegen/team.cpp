#include "codegen/team.hpp"

#include <array>

#include "base/shape_math.hpp"

namespace taper::codegen {

void choose_team(Context& context, std::string_view family, DType dtype, const Lines& lines,
                 std::int64_t most_steps, FunctionRef<void(int size)> run) {
  constexpr int kWarp = 32;
  if (lines.count * lines.length < kSmallWork || lines.length < kWarp) return run(1);

  const bool shares = lines.is_dense || lines.count < kWarp;
  const int shared = lines.length >= 2048 ? kGroupSize : kWarp;
  const int other = shared == kWarp ? kGroupSize : kWarp;
  std::vector<int> sizes;
  std::vector<std::string_view> names;
  for (const int size : shares ? std::array{shared, other, 1} : std::array{1, shared, other}) {
    if (size < kGroupSize && ceil_div(lines.length, size) > most_steps) continue;
    sizes.push_back(size);
    names.emplace_back(size == 1 ? "thread" : size == kWarp ? "warp" : "group");
  }
  const std::array<std::int64_t, 3> shape{lines.count, lines.length, lines.is_dense ? 1 : 0};
  context.choose({family, dtype, shape, names, [&](std::size_t i) { run(sizes[i]); }});
}

Team::Team(int size, Value lines) : size_(size) {
  const auto [team, member] = divide(thread_id(), size);
  const Value line = (group_id() * (kGroupSize / size)) + team;
  member_ = member;
  line_ = min(line, lines - 1);
  is_active_ = line < lines;
}

void Team::run(Launch& launch, int size, std::int64_t lines, FunctionRef<void(const Team&)> body) {
  launch.specialize('t', size - 1);
  const Value count = launch.index(lines);
  launch.run_groups(ceil_div(lines, kGroupSize / size), [&] { body(Team(size, count)); });
}

void Team::for_each(Value first, Value limit, FunctionRef<void(Value)> body) const {
  loop(first + member_, select(is_active_, limit, 0), size_, body);
}

void Team::once(FunctionRef<void()> body) const { when(is_active_ & (member_ == 0), body); }

// Two rounds of several values each, since a barrier costs more than a step.
Team::Values Team::combine(const Values& own,
                           FunctionRef<Values(const Values&, const Values&)> fold) const {
  if (size_ == 1) return own;
  const int leaders = size_ == kGroupSize ? 16 : 4;
  std::vector<Shared> shared;
  for (const Value value : own) shared.emplace_back(value.type, kGroupSize);
  const auto put = [&](const Values& values) {
    for (std::size_t i = 0; i < shared.size(); ++i) shared[i].set(thread_id(), values[i]);
  };
  const auto get = [&](Value at) {
    Values values;
    for (const Shared& array : shared) values.push_back(array[at]);
    return values;
  };
  const auto folded = [&](Value first, int count, int step) {
    Values total = get(first);
    for (int i = 1; i < count; ++i) total = fold(total, get(first + (i * step)));
    return total;
  };
  put(own);
  barrier();
  when(member_ < leaders, [&] { put(folded(thread_id(), size_ / leaders, leaders)); });
  barrier();
  return folded(thread_id() - member_, leaders, 1);
}

Value Team::sum(Type type, Value count, FunctionRef<Value(Value)> term) const {
  const Variable total(type, 0);
  for_each(0, count, [&](Value i) { total.set(total + term(i)); });
  return combine({total}, [](const Values& x, const Values& y) { return Values{x[0] + y[0]}; })[0];
}

}  // namespace taper::codegen
