#include "formats/json.hpp"

#include <cmath>
#include <iomanip>
#include <span>

#include "formats/limits.hpp"
#include "formats/messages.hpp"

namespace taper::formats {

std::string Json::path() const {
  constexpr std::size_t kLongestKey = 80;
  std::string path;
  for (Json parent = document_->root(); parent.position_ != position_;) {
    Json child = parent.first();
    if (parent.is_array()) {
      std::int64_t index = 0;
      for (; !child.holds(*this); child = child.next()) ++index;
      path += text('[', index, ']');
      parent = child;
      continue;
    }
    while (!child.holds(*this) && !child.next().holds(*this)) child = child.next().next();
    if (child.holds(*this)) break;
    path += (path.empty() ? "" : ".") + printable(child.string().substr(0, kLongestKey));
    parent = child.next();
  }
  return path.empty() ? "the top level" : path;
}

std::string Json::description() const {
  switch (value().kind) {
    case Kind::null:
      return "null";
    case Kind::boolean:
      return value().number != 0 ? "true" : "false";
    case Kind::number:
      return text(std::setprecision(15), value().number);
    case Kind::string:
      return "the string " + excerpt(string());
    case Kind::array:
      return text("a list of ", length());
    case Kind::object:
      break;
  }
  return "an object";
}

void Json::require(Kind kind, std::string_view expected) const {
  if (value().kind != kind) refuse("must be ", expected, ", but is ", description());
}

bool Json::boolean() const {
  const bool is_bit = value().kind == Kind::number && (number() == 0 || number() == 1);
  if (!is_bit) require(Kind::boolean, "true or false");
  return value().number != 0;
}

double Json::number() const {
  require(Kind::number, "a number");
  return value().number;
}

double Json::number(double least, double most) const {
  if (number() < least || number() > most) {
    refuse("is ", description(), ", outside the limits of ", std::setprecision(15), least, " to ",
           most);
  }
  return number();
}

std::int64_t Json::integer(std::int64_t least, std::int64_t most) const {
  if (value().kind != Kind::number || number() != std::floor(number())) {
    refuse("must be a whole number, but is ", description());
  }
  return static_cast<std::int64_t>(number(static_cast<double>(least), static_cast<double>(most)));
}

std::string_view Json::string() const {
  if (!is_string()) refuse("must be a string, but is ", description());
  return std::string_view(document_->strings).substr(value().string.start, value().string.length);
}

std::int64_t Json::length() const {
  std::int64_t count = 0;
  for (Json item = first(); holds(item); item = item.next()) ++count;
  return count;
}

void Json::copy_numbers(const Shape& shape, int axis, std::vector<std::byte>& bytes) const {
  if (axis == shape.rank()) {
    const double element = number();
    const auto raw = std::as_bytes(std::span(&element, 1));
    bytes.insert(bytes.end(), raw.begin(), raw.end());
    return;
  }
  if (!is_array() || length() != shape[axis]) {
    refuse("is ragged: it is ", description(), ", but the first row is a list of ", shape[axis]);
  }
  for (Json item = first(); holds(item); item = item.next()) {
    item.copy_numbers(shape, axis + 1, bytes);
  }
}

Array Json::numbers() const {
  Array array{DType::f64, {}, {}};
  for (Json list = *this; list.is_array(); list = list.first()) {
    if (array.shape.rank() == kMaxRank) refuse("is nested deeper than ", kMaxRank, " axes");
    array.shape.push_back(list.length());
    if (!list.holds(list.first())) break;
  }
  // The shape is only a claim until every row has been seen.
  array.bytes.reserve((value().next - position_) * sizeof(double));
  copy_numbers(array.shape, 0, array.bytes);
  return array;
}

std::vector<Json> Json::items() const {
  require(Kind::array, "a list");
  if (length() > kMaxNodes) refuse("has ", length(), " entries; the limit is ", kMaxNodes);
  std::vector<Json> items;
  for (Json item = first(); holds(item); item = item.next()) items.push_back(item);
  return items;
}

std::vector<std::pair<std::string_view, Json>> Json::members() const {
  require(Kind::object, "an object");
  const std::int64_t count = length() / 2;
  if (count > kMaxTensors) refuse("has ", count, " entries; the limit is ", kMaxTensors);
  std::vector<std::pair<std::string_view, Json>> members;
  for (Json key = first(); holds(key); key = key.next().next()) {
    members.emplace_back(key.string(), key.next());
  }
  return members;
}

std::optional<Json> Json::find(std::string_view key) const {
  require(Kind::object, "an object");
  std::optional<Json> found;
  for (Json name = first(); holds(name); name = name.next().next()) {
    if (name.string() != key) continue;
    if (found) refuse("has '", key, "' twice");
    found = name.next();
  }
  return found && found->is_null() ? std::nullopt : found;
}

Json Json::operator[](std::string_view key) const {
  const std::optional<Json> member = find(key);
  if (!member) refuse("has no '", key, "'");
  return *member;
}

bool Json::boolean_or(std::string_view key, bool missing) const {
  const std::optional<Json> member = find(key);
  return member ? member->boolean() : missing;
}

double Json::number_or(std::string_view key, double missing) const {
  const std::optional<Json> member = find(key);
  return member ? member->number() : missing;
}

std::string_view Json::string_or(std::string_view key, std::string_view missing) const {
  const std::optional<Json> member = find(key);
  return member ? member->string() : missing;
}

std::int64_t Json::count_or_one(std::string_view key, std::int64_t most) const {
  const std::optional<Json> member = find(key);
  return member ? member->integer(1, most) : 1;
}

}  // namespace taper::formats
