#include <algorithm>
#include <iomanip>
#include <ostream>
#include <sstream>
#include <string>
#include <vector>

#include "taper/ops/joining.hpp"
#include "taper/tensor.hpp"

namespace taper {
namespace {

constexpr std::int64_t kSummariseAbove = 1000;
constexpr std::int64_t kEdgeEntries = 3;
constexpr std::string_view kOpening = "tensor(";

std::vector<std::string> cell_texts(const Tensor& tensor, const std::ostream& style) {
  std::vector<std::string> cells;
  if (!is_floating_point(tensor.dtype())) {
    const bool is_mask = tensor.dtype() == DType::boolean;
    for (const std::int64_t value : tensor.to_vector<std::int64_t>()) {
      cells.push_back(!is_mask ? std::to_string(value) : value != 0 ? "true" : "false");
    }
    return cells;
  }
  for (const double value : tensor.to_vector<double>()) {
    std::ostringstream cell;
    cell.precision(style.precision());
    cell.setf(style.flags() & std::ios::floatfield);
    cell << value;
    cells.push_back(cell.view() == "-nan" ? "nan" : cell.str());
  }
  return cells;
}

class Printer {
 public:
  Printer(std::ostream& out, const Tensor& tensor) : out_(out), whole_(tensor.shape()) {
    // Only what is shown leaves the device.
    Tensor shown = tensor.detach();
    for (int axis = 0; axis < whole_.rank() && whole_.numel() > kSummariseAbove; ++axis) {
      if (whole_[axis] <= 2 * kEdgeEntries) continue;
      shown = cat({shown.slice(axis, 0, kEdgeEntries), shown.slice(axis, -kEdgeEntries, {})}, axis);
    }
    shown_ = shown.shape();
    cells_ = cell_texts(shown, out);
    for (const std::string& cell : cells_) width_ = std::max(width_, cell.size());
  }

  void print(int axis) {
    if (axis == shown_.rank()) {
      out_ << std::string(width_ - cells_[next_].size(), ' ') << cells_[next_];
      ++next_;
      return;
    }
    const int inner_axes = shown_.rank() - axis - 1;
    std::string gap = ", ";
    if (inner_axes > 0) {
      gap.pop_back();
      gap.append(inner_axes, '\n').append(kOpening.size() + axis + 1, ' ');
    }
    out_ << '[';
    for (std::int64_t i = 0; i < shown_[axis]; ++i) {
      if (i > 0) out_ << gap;
      if (i == kEdgeEntries && shown_[axis] != whole_[axis]) out_ << "..." << gap;
      print(axis + 1);
    }
    out_ << ']';
  }

 private:
  std::ostream& out_;
  Shape whole_;
  Shape shown_;
  std::vector<std::string> cells_;
  std::size_t width_ = 0;
  std::size_t next_ = 0;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  out << kOpening;
  if (!tensor.defined()) return out << "undefined)";
  if (tensor.numel() == 0) {
    out << "[]";
  } else {
    Printer(out, tensor).print(0);
  }
  return out << ", shape=" << tensor.shape() << ", dtype=" << tensor.dtype()
             << ", device=" << tensor.device()
             << (tensor.requires_grad() ? ", requires_grad)" : ")");
}

}  // namespace taper
