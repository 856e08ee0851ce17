#include "conformance/op.hpp"

#include "base/fail.hpp"

namespace taper::conformance {

Results::Results(Tensor tensor) { tensors.push_back(std::move(tensor)); }
Results::Results(const ValuesAndIndices& pair) : tensors{pair.values, pair.indices} {}
Results::Results(Tensors several) : tensors(std::move(several)) {}

Ops all_ops() {
  static const std::vector<Op> ops = [] {
    std::vector<Op> joined;
    for (const auto family :
         {creation_ops, arithmetic_ops, function_ops, activation_ops, comparison_ops, reduction_ops,
          view_ops, joining_ops, indexing_ops, matrix_ops, pooling_ops, layer_ops, programs}) {
      for (const Op& op : family()) joined.push_back(op);
    }
    return joined;
  }();
  return ops;
}

const Op& find_op(std::string_view name) {
  for (const Op& op : all_ops()) {
    if (op.name == name) return op;
  }
  fail("conformance: no op has the record '", name, "'");
}

std::int64_t along_axis(const Call& call) {
  return call[0].rank() == 0 ? 1 : call[0].size(call.integer("axis"));
}

}  // namespace taper::conformance
