#include "conformance/sample.hpp"

#include <cmath>
#include <sstream>
#include <utility>

#include "base/fail.hpp"

namespace taper::conformance {
namespace {

std::vector<std::string> parts_of(std::string_view whole, char separator) {
  std::istringstream stream{std::string(whole)};
  std::vector<std::string> parts;
  for (std::string part; std::getline(stream, part, separator);) {
    if (part.find_first_not_of(' ') != std::string::npos) parts.push_back(part);
  }
  return parts;
}

double parse_number(const std::string& word) {
  for (const DType dtype : kAllDTypes) {
    if (word == name(dtype)) return static_cast<double>(dtype);
  }
  std::size_t used = 0;
  const double number = std::stod(word, &used);
  if (used != word.size()) fail("sample: '", word, "' is not a number");
  return number;
}

std::vector<double> parse_numbers(std::string_view list) {
  std::vector<double> numbers;
  for (const std::string& word : parts_of(list, ',')) numbers.push_back(parse_number(word));
  return numbers;
}

Array parse_array(const std::string& word) {
  if (word == "-") return {.defined = false};
  const std::size_t open = word.find('[');
  const std::size_t close = word.find(']');
  Array array;
  if (open > 0) array.dtype = kAllDTypes[static_cast<int>(parse_number(word.substr(0, open)))];
  for (const double size : parse_numbers(word.substr(open + 1, close - open - 1))) {
    array.shape.push_back(static_cast<std::int64_t>(size));
  }
  const std::string rest = word.substr(close + 1);
  if (rest.starts_with('=')) array.values = parse_numbers(rest.substr(1));
  if (rest.starts_with(':')) {
    const std::size_t dots = rest.find("..");
    array.range = {parse_number(rest.substr(1, dots - 1)), parse_number(rest.substr(dots + 2))};
  }
  return array;
}

Sample parse_sample(std::string_view notation) {
  Sample sample;
  const std::size_t mark = notation.find(" ! ");
  if (mark != std::string_view::npos) sample.refusal = notation.substr(mark + 3);
  std::vector<Array>* arrays = &sample.inputs;
  for (const std::string& word : parts_of(notation.substr(0, mark), ' ')) {
    if (word == "->" || word == "<-") {
      arrays = word == "->" ? &sample.results : &sample.gradients;
    } else if (word == "-" || word.find('[') != std::string::npos) {
      arrays->push_back(parse_array(word));
    } else {
      const std::size_t equals = word.find('=');
      sample.settings.all.push_back(
          {word.substr(0, equals), parse_numbers(word.substr(equals + 1))});
    }
  }
  return sample;
}

template <class Numbers>
void print_list(std::ostream& out, const Numbers& numbers) {
  const char* separator = "";
  for (const auto number : numbers) out << std::exchange(separator, ",") << number;
}

}  // namespace

std::vector<double> Settings::reals(std::string_view name) const {
  for (const Setting& setting : all) {
    if (setting.name == name) return setting.values;
  }
  return {};
}

std::vector<std::int64_t> Settings::integers(std::string_view name) const {
  const std::vector<double> values = reals(name);
  return {values.begin(), values.end()};
}

Axes Settings::axes(std::string_view name) const {
  Axes listed;
  for (const std::int64_t axis : integers(name)) listed.push_back(axis);
  return listed;
}

double Settings::real(std::string_view name, double otherwise) const {
  return has(name) ? reals(name).front() : otherwise;
}

int Settings::integer(std::string_view name, int otherwise) const {
  return static_cast<int>(real(name, otherwise));
}

Scalar Settings::scalar(std::string_view name) const {
  const double value = real(name);
  const bool is_whole = std::abs(value) < 0x1p53 && value == std::trunc(value);
  return is_whole ? Scalar(static_cast<std::int64_t>(value)) : Scalar(value);
}

Size2d Settings::pair(std::string_view name, Size2d otherwise) const {
  const std::vector<std::int64_t> values = integers(name);
  return values.empty() ? otherwise : Size2d(values.front(), values.back());
}

std::int64_t Sample::numel() const {
  std::int64_t count = 0;
  for (const Array& input : inputs) count += input.defined ? input.shape.numel() : 0;
  return count;
}

std::vector<Sample> parse_samples(std::string_view notation) {
  std::vector<Sample> samples;
  for (const std::string& part : parts_of(notation, ';')) samples.push_back(parse_sample(part));
  return samples;
}

std::ostream& operator<<(std::ostream& out, const Sample& sample) {
  const char* separator = "";
  for (const Array& input : sample.inputs) {
    out << std::exchange(separator, " ");
    if (input.dtype) out << *input.dtype;
    out << (input.defined ? '[' : '-');
    print_list(out, input.shape);
    if (input.defined) out << ']';
  }
  for (const Setting& setting : sample.settings.all) {
    out << std::exchange(separator, " ") << setting.name << '=';
    if (setting.name == "dtype") {
      out << kAllDTypes[static_cast<int>(setting.values.front())];
    } else {
      print_list(out, setting.values);
    }
  }
  return out;
}

}  // namespace taper::conformance
