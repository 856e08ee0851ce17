#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "base/element.hpp"
#include "taper/backend.hpp"

namespace taper::reference {

/// An element of any dtype, exactly. The member that the dtype does not use is 0, so comparing
/// both members compares the values.
struct Number {
  double real = 0;
  std::int64_t integer = 0;

  bool is_nan() const { return std::isnan(real); }
  friend bool operator==(const Number& left, const Number& right) = default;
  friend bool operator<(const Number& left, const Number& right) {
    return left.real < right.real || left.integer < right.integer;
  }
};

template <class T>
Number widen(T value) {
  if constexpr (std::is_integral_v<T>) {
    return {.integer = value};
  } else {
    return {.real = convert<double>(value)};
  }
}

template <class T>
T narrow(const Number& number, bool is_real = !std::is_integral_v<T>) {
  return is_real ? convert<T>(number.real) : convert<T>(number.integer);
}

inline Number load(const backend::View& view, std::int64_t offset) {
  return visit_dtype(view.dtype, [&]<class T>() { return widen(view.data<T>()[offset]); });
}

/// Rounds a real, and wraps an integer, to the view's dtype.
inline void store(const backend::View& view, std::int64_t offset, const Number& number) {
  visit_dtype(view.dtype, [&]<class T>() { view.data<T>()[offset] = narrow<T>(number); });
}

// Integers go through unsigned arithmetic, where wrapping is defined.

inline Number operator+(const Number& left, const Number& right) {
  return {left.real + right.real,
          static_cast<std::int64_t>(static_cast<std::uint64_t>(left.integer) +
                                    static_cast<std::uint64_t>(right.integer))};
}

inline Number operator*(const Number& left, const Number& right) {
  return {left.real * right.real,
          static_cast<std::int64_t>(static_cast<std::uint64_t>(left.integer) *
                                    static_cast<std::uint64_t>(right.integer))};
}

inline Number operator-(const Number& number) { return number * Number{-1, -1}; }

/// Calls `body` with every index of `shape`, in row-major order.
template <class Body>
void for_each_index(const Shape& shape, const Body& body) {
  Shape index = shape;
  for (int axis = 0; axis < shape.rank(); ++axis) index[axis] = 0;
  for (std::int64_t left = shape.numel(); left > 0; --left) {
    body(index);
    for (int axis = shape.rank() - 1; axis >= 0 && ++index[axis] == shape[axis]; --axis) {
      index[axis] = 0;
    }
  }
}

inline std::int64_t offset_of(const backend::View& view, const Shape& index) {
  std::int64_t offset = 0;
  for (int axis = 0; axis < index.rank(); ++axis) offset += index[axis] * view.strides()[axis];
  return offset;
}

}  // namespace taper::reference
