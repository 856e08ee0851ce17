#include "conformance/case.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <set>

namespace taper::conformance {
namespace {

using Cases = std::vector<Case>;

/// A sample of more elements is there for tiles and threads, and gets only a few variations.
constexpr std::int64_t kLargeAbove = 2000;
/// Finite differences take two calls an element.
constexpr std::int64_t kMostDifferences = 150;

bool holds_only_counts(const Sample& sample) {
  return std::ranges::all_of(sample.inputs, [](const Array& input) {
    return input.dtype || std::ranges::all_of(input.values, [](double value) {
             return value >= 0 && value < 256 && value == std::trunc(value);
           });
  });
}

std::vector<DType> listed(DTypes dtypes) {
  std::vector<DType> list;
  for (const DType dtype : kAllDTypes) {
    if ((dtypes & only(dtype)) != 0) list.push_back(dtype);
  }
  return list;
}

/// The sizes of the inputs that are drawn; literal values fix the others.
std::set<std::int64_t> free_sizes(const Sample& sample) {
  std::set<std::int64_t> sizes;
  for (const Array& input : sample.inputs) {
    if (input.values.empty()) sizes.insert(input.shape.begin(), input.shape.end());
  }
  return sizes;
}

Case resized(Case base, std::int64_t from, std::int64_t to) {
  for (Array& input : base.sample.inputs) {
    for (int axis = 0; axis < input.shape.rank() && input.values.empty(); ++axis) {
      if (input.shape[axis] == from) input.shape[axis] = to;
    }
  }
  base.is_tentative = true;
  return base;
}

void add_arrangements(Cases& cases, const Case& base) {
  const std::vector<Array>& inputs = base.sample.inputs;
  if (inputs.empty()) return;
  using enum Arrangement;
  for (const Arrangement arrangement :
       {expiring, transposed, channels_last, padded, stepped, flipped, broadcast}) {
    const bool suits_large = arrangement == transposed || arrangement == expiring;
    if (base.sample.numel() > kLargeAbove && !suits_large) continue;
    if (arrangement == channels_last && inputs[0].shape.rank() < 3) continue;
    cases.emplace_back(base).arrangement = arrangement;
  }
  for (std::size_t i = 0; i < 2 && inputs.size() > 1; ++i) {
    cases.emplace_back(base).arrangement = transposed;
    cases.back().arranged_input = i;
  }
}

/// Empty axes, axes of size 1 with odd strides, and ties.
void add_edges(Cases& cases, const Case& base) {
  for (const std::int64_t size : free_sizes(base.sample)) {
    if (size < 2) continue;
    cases.push_back(resized(base, size, 0));
    cases.emplace_back(resized(base, size, 1)).arrangement = Arrangement::stepped;
  }
  if (base.op->rounding <= Rounding::relative && !base.sample.inputs.empty()) {
    cases.emplace_back(base).fill = Fill::ties;
  }
}

void add_value_checks(Cases& cases, Case base, const std::vector<DType>& dtypes, std::size_t turn) {
  const bool is_large = base.sample.numel() > kLargeAbove;
  // The other dtypes take turns at the variations.
  const DType second = dtypes[(1 + turn) % dtypes.size()];
  for (const DType dtype : dtypes) {
    base.dtype = dtype;
    if (is_large && dtype != dtypes[0] && dtype != second) continue;
    cases.push_back(base);
    if (dtype == dtypes[0] || (dtype == second && !is_large)) add_arrangements(cases, base);
    if (is_large) continue;
    if (dtype == dtypes[0]) add_edges(cases, base);
    if (base.op->is_composite) cases.emplace_back(base).check = Check::decomposition;
    if (base.op->specials != Specials::none && !base.sample.inputs.empty()) {
      cases.emplace_back(base).fill = Fill::specials;
      cases.back().is_tentative = true;
    }
  }
}

void add_gradient_checks(Cases& cases, Case base, bool is_first) {
  const auto& inputs = base.sample.inputs;
  const auto is_literal = [](const Array& input) { return !input.values.empty(); };
  const auto is_free = [](const Array& input) { return input.defined && !input.dtype; };
  if (base.op->gradient_group == kNoGradient || (base.op->dtypes & only(DType::f32)) == 0 ||
      std::ranges::none_of(inputs, is_free) ||
      std::ranges::any_of(inputs, [&](const Array& x) { return is_free(x) && is_literal(x); })) {
    return;
  }
  base.check = Check::gradients;
  cases.push_back(base);
  if (base.sample.numel() > kLargeAbove) return;
  add_edges(cases, base);
  for (const Arrangement arrangement : {Arrangement::transposed, Arrangement::flipped}) {
    cases.emplace_back(base).arrangement = arrangement;
  }
  for (const DType dtype : listed(base.op->dtypes & kFloats & ~only(DType::f32))) {
    cases.emplace_back(base).dtype = dtype;
  }
  if (is_first) cases.emplace_back(base).is_second_order = true;

  base.check = Check::finite_differences;
  base.dtype = DType::f64;
  if (is_first || base.sample.numel() <= kMostDifferences) cases.push_back(base);
  if (is_first) cases.emplace_back(base).is_second_order = true;
}

/// What no op takes: a dtype outside its own, an undefined tensor, two dtypes and two devices.
void add_refusals(Cases& cases, Case base) {
  base.check = Check::refusal;
  base.sample.refusal = "";
  for (const DType dtype : listed(kAny & ~base.op->dtypes)) cases.emplace_back(base).dtype = dtype;
  const std::vector<Array>& inputs = base.sample.inputs;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (i == 0) cases.emplace_back(base).sample.inputs[0] = {.defined = false};
    if (i == 0 || !inputs[i].defined) continue;
    cases.emplace_back(base).arrangement = Arrangement::elsewhere;
    cases.back().arranged_input = i;
    if (!inputs[i].dtype && !inputs[i - 1].dtype) {
      cases.emplace_back(base).sample.inputs[i].dtype = DType::i32;
    }
  }
}

}  // namespace

std::string_view Case::group() const {
  const bool is_of_gradients =
      check == Check::gradients || check == Check::finite_differences || !sample.gradients.empty();
  const bool has_own = !op->gradient_group.empty() && op->gradient_group != kNoGradient;
  return is_of_gradients && has_own ? op->gradient_group : op->group;
}

bool Case::can_run_on(Device device) const {
  DTypes needed = only(dtype);
  for (const Array& input : sample.inputs) needed |= only(input.dtype.value_or(dtype));
  if (sample.settings.has("dtype")) needed |= only(kAllDTypes[sample.settings.integer("dtype")]);
  return std::ranges::all_of(listed(needed), [&](DType each) { return device.supports(each); });
}

std::vector<Case> cases_of(const Op& op, std::uint64_t seed) {
  Cases cases;
  const DType usual = listed(op.dtypes).front();
  const std::vector<Sample> samples =
      parse_samples(std::string(op.samples) + ";" + std::string(op.more_samples));
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Case base{.op = &op, .sample = samples[i], .seed = seed, .dtype = usual};
    const DTypes dtypes = op.dtypes & (holds_only_counts(samples[i]) ? kAny : kFloats);
    add_value_checks(cases, base, listed(dtypes), i);
    add_gradient_checks(cases, base, i == 0);
    if (i == 0 && !op.is_program) add_refusals(cases, base);
  }
  for (const Sample& example : parse_samples(op.examples)) {
    const Check check = example.refusal ? Check::refusal : Check::example;
    cases.push_back({.op = &op, .sample = example, .seed = seed, .check = check, .dtype = usual});
  }
  return cases;
}

std::vector<Case> smaller_cases(const Case& original) {
  Cases cases;
  if (original.check == Check::example || original.check == Check::refusal) return cases;
  const auto smaller = [](std::int64_t size) {
    return size < 2 ? std::set<std::int64_t>() : std::set<std::int64_t>{1, size / 2, size - 1};
  };
  for (const std::int64_t size : free_sizes(original.sample)) {
    for (const std::int64_t less : smaller(size)) cases.push_back(resized(original, size, less));
  }
  for (std::size_t i = 0; i < original.sample.inputs.size(); ++i) {
    const Array& input = original.sample.inputs[i];
    for (int axis = 0; axis < input.shape.rank() && input.values.empty(); ++axis) {
      for (const std::int64_t less : smaller(input.shape[axis])) {
        cases.emplace_back(original).sample.inputs[i].shape[axis] = less;
        cases.back().is_tentative = true;
      }
    }
  }
  std::erase_if(cases, [&](const Case& c) { return c.sample.numel() >= original.sample.numel(); });
  std::ranges::stable_sort(cases, {}, [](const Case& c) { return c.sample.numel(); });
  return cases;
}

std::ostream& operator<<(std::ostream& out, const Case& check) {
  constexpr std::array kChecks = {"values",    "kernel against decomposition",
                                  "gradients", "finite differences",
                                  "example",   "refusal"};
  constexpr std::array kArrangements = {"contiguous",    "rvalue",      "transposed",
                                        "channels last", "padded rows", "stepped",
                                        "flipped",       "broadcast",   "on another device"};
  out << check.op->name << '(' << check.sample << "), " << check.dtype << ", ";
  if (check.arranged_input) out << "input " << *check.arranged_input << ' ';
  out << kArrangements[static_cast<std::size_t>(check.arrangement)] << ", ";
  if (check.fill != Fill::drawn) out << (check.fill == Fill::ties ? "ties, " : "special values, ");
  return out << (check.is_second_order ? "second-order " : "")
             << kChecks[static_cast<std::size_t>(check.check)] << ", seed " << check.seed;
}

}  // namespace taper::conformance
