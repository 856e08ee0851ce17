#include "backends/reference/reference_backend.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "backends/reference/evaluate.hpp"
#include "backends/reference/number.hpp"

namespace taper::reference {
namespace {

using backend::ReduceOp;
using backend::ScatterOp;
using backend::View;

/// Whether `candidate` displaces `best` in a search for the largest or the smallest.
bool wins(ReduceOp op, const Number& candidate, const Number& best) {
  if (best.is_nan() || candidate.is_nan()) return !best.is_nan();
  return op == ReduceOp::max || op == ReduceOp::argmax ? best < candidate : candidate < best;
}

Number combine(ReduceOp op, const Number& total, const Number& next) {
  if (op == ReduceOp::sum) return total + next;
  if (op == ReduceOp::prod) return total * next;
  return wins(op, next, total) ? next : total;
}

/// The entries of one axis, from a starting index.
class Line {
 public:
  Line(const View& view, int axis, const Shape& start)
      : view_(view), first_(offset_of(view, start)), stride_(view.strides()[axis]) {}

  Number operator[](std::int64_t i) const { return load(view_, first_ + (i * stride_)); }
  void set(std::int64_t i, const Number& value) const {
    store(view_, first_ + (i * stride_), value);
  }

 private:
  const View& view_;
  std::int64_t first_;
  std::int64_t stride_;
};

Shape line_starts(Shape shape, int axis) {
  shape[axis] = 1;
  return shape;
}

class ReferenceBackend final : public backend::Backend {
 public:
  std::string description() const override { return "plain loops, sums in double"; }
  bool supports(DType /*dtype*/) const override { return true; }

  void map(backend::Expr expr, std::span<const View> inputs, const View& output) override {
    evaluate(expr, inputs, output);
  }

  void reduce(ReduceOp op, const View& input, const View& output) override {
    Shape reduced = input.shape();
    for (int axis = 0; axis < reduced.rank(); ++axis) reduced[axis] /= output.shape()[axis];
    const bool wants_position = op == ReduceOp::argmax || op == ReduceOp::argmin;
    for_each_index(output.shape(), [&](const Shape& kept) {
      const std::int64_t first = offset_of(input, kept);
      Number total;
      std::int64_t position = 0;
      std::int64_t winner = 0;
      for_each_index(reduced, [&](const Shape& index) {
        const Number next = load(input, first + offset_of(input, index));
        if (wants_position && wins(op, next, total)) winner = position;
        total = position++ == 0 ? next : combine(op, total, next);
      });
      store(output, offset_of(output, kept), wants_position ? widen(winner) : total);
    });
  }

  void scan(ReduceOp op, const View& input, int axis, const View& output) override {
    for_each_index(line_starts(input.shape(), axis), [&](const Shape& start) {
      const Line values(input, axis, start);
      const Line totals(output, axis, start);
      Number total;
      for (std::int64_t i = 0; i < input.shape()[axis]; ++i) {
        total = i == 0 ? values[i] : combine(op, total, values[i]);
        totals.set(i, total);
      }
    });
  }

  void gather(const View& source, int axis, const View& indices, const View& output) override {
    for_each_index(output.shape(), [&](const Shape& index) {
      Shape from = index;
      from[axis] = load(indices, offset_of(indices, index)).integer;
      store(output, offset_of(output, index), load(source, offset_of(source, from)));
    });
  }

  void scatter(ScatterOp op, const View& values, int axis, const View& indices,
               const View& target) override {
    std::vector<Number> totals(target.shape()[axis]);
    for_each_index(line_starts(values.shape(), axis), [&](const Shape& start) {
      const Line from(values, axis, start);
      const Line places(indices, axis, start);
      const Line to(target, axis, start);
      const std::int64_t count = values.shape()[axis];
      for (std::int64_t i = 0; i < count; ++i) totals[places[i].integer] = to[places[i].integer];
      for (std::int64_t i = 0; i < count; ++i) {
        Number& total = totals[places[i].integer];
        total = op == ScatterOp::add ? total + from[i] : from[i];
        to.set(places[i].integer, total);
      }
    });
  }

  void argsort(const View& input, int axis, bool descending, const View& output) override {
    std::vector<std::int64_t> order(input.shape()[axis]);
    for_each_index(line_starts(input.shape(), axis), [&](const Shape& start) {
      const Line values(input, axis, start);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::stable_sort(order, [&](std::int64_t first, std::int64_t second) {
        return descending ? wins(ReduceOp::max, values[first], values[second])
                          : wins(ReduceOp::max, values[second], values[first]);
      });
      const Line positions(output, axis, start);
      for (std::int64_t i = 0; i < input.shape()[axis]; ++i) positions.set(i, widen(order[i]));
    });
  }

  void matmul(const View& left, const View& right, const View& output) override {
    const int columns = output.shape().rank() - 1;
    const int rows = columns - 1;
    const std::int64_t left_step = left.strides()[columns];
    const std::int64_t right_step = right.strides()[rows];
    visit_dtype(output.dtype, [&]<class T>() {
      for_each_index(output.shape(), [&](const Shape& index) {
        const T* row = left.data<T>() + (offset_of(left, index) - (index[columns] * left_step));
        const T* column = right.data<T>() + (offset_of(right, index) - (index[rows] * right_step));
        Number total;
        for (std::int64_t k = 0; k < left.shape()[columns]; ++k) {
          total = total + widen(row[k * left_step]) * widen(column[k * right_step]);
        }
        store(output, offset_of(output, index), total);
      });
    });
  }
};

}  // namespace

std::unique_ptr<backend::Backend> make_backend() { return std::make_unique<ReferenceBackend>(); }

}  // namespace taper::reference
