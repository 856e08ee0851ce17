#include <future>
#include <sstream>

#include "conformance/chain.hpp"
#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

Tensor run_chain(const Call& c) {
  Tensors values{c[0]};
  const auto apply = [&](std::string_view op, const Settings& settings,
                         const std::vector<std::size_t>& operands) {
    Call step{settings, {}, c.options};
    for (const std::size_t operand : operands) step.inputs.push_back(values[operand]);
    values.push_back(find_op(op).function(step).tensors[0]);
    return values.back().shape();
  };
  draw_chain(c.seed, c.integer("chain"), c[0].shape(), apply);
  return values.back();
}

Tensor branch(const Tensor& x, const Tensor& y) { return matmul(tanh(matmul(x, y)), y) * x; }

Tensor on_two_threads(const Call& c) {
  std::future<Tensor> other = std::async(std::launch::async, branch, c[1], c[0]);
  const Tensor own = branch(c[0], c[1]);
  return matmul(own, other.get());
}

/// Up to the device's name.
std::string printed(const Tensor& tensor) {
  std::ostringstream out;
  out << tensor;
  return out.str().substr(0, out.str().find(", device="));
}

Tensor characters(const std::string& text, const Call& c) {
  return from_data(std::vector<std::int32_t>(text.begin(), text.end()), {std::ssize(text)},
                   {.device = c.options.device});
}

constexpr std::string_view kPrintouts[] = {
    "tensor([[   1, -2.5],\n        [ nan,  inf]], shape=[2, 2], dtype=f32",
    "tensor([[[ 1]],\n\n        [[20]]], shape=[2, 1, 1], dtype=i32",
    "tensor([ true, false], shape=[2], dtype=bool",
    "tensor(7, shape=[], dtype=f32",
    "tensor([], shape=[2, 0], dtype=f32",
    "tensor([3, 3, 3, ..., 3, 3, 3], shape=[1001], dtype=f32",
};

template <std::int64_t kLength>
std::int64_t fixed_length(const Call& /*call*/) {
  return kLength;
}

constexpr Op kOps[] = {
    {.name = "print",
     .group = "display",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return characters(printed(c[0]), c); },
     .samples = "[2,3]; []; [7,8,40]",
     .is_program = true},
    {.name = "prints as",
     .group = "display",
     .function = [](Call& c) -> Results {
       return full({}, printed(c[0]) == kPrintouts[c.integer("printout")],
                   {DType::boolean, c.options.device});
     },
     .examples =
         "[2,2]=1,-2.5,nan,inf printout=0 -> bool[]=1; i32[2,1,1]=1,20 printout=1 -> bool[]=1;"
         "bool[2]=1,0 printout=2 -> bool[]=1; []=7 printout=3 -> bool[]=1; [2,0] printout=4 -> "
         "bool[]=1;"
         "[1001]=3 printout=5 -> bool[]=1",
     .is_program = true},
    {.name = "broadcasts",
     .group = "ad_broadcast",
     .dtypes = kWideFloats,
     .rounding = sum,
     .function = [](Call& c) -> Results {
       return Tensors{c[0] + c[1], c[0] - c[1], c[0] * c[1], c[0] / c[1],
                      where(c[0] < c[1], c[0], c[1])};
     },
     .samples = "[2,1] [1,3]:1..2; [1,4,1,3] [2,1,5,1]:1..2; [] [2,3]:1..2",
     .examples = "[2,1]=1,2 [1,3]=1,2,3 <- [2,1]=3 [1,3]=2",
     .specials = Specials::none,
     .is_program = true},
    {.name = "broadcast matmul",
     .group = "ad_broadcast",
     .dtypes = kWideFloats,
     .rounding = sum,
     .function = [](Call& c) -> Results { return matmul(c[0], c[1]); },
     .samples = "[2,1,3,4] [1,5,4,2]",
     .examples = "[2,1,1,1]=1,2 [3,1,1]=1,2,3 <- [2,1,1,1]=6 [3,1,1]=3",
     .length = fixed_length<4>,
     .is_program = true},
    {.name = "reused values",
     .group = "ad_complex",
     .dtypes = kWideFloats,
     .rounding = sum,
     .function = [](Call& c) -> Results {
       const Tensor product = matmul(c[0], c[1]);
       return matmul(product, c[0]) * product + product * c[1];
     },
     .samples = "[3,3] [3,3]",
     .examples = "[1,1]=2 [1,1]=3 -> [1,1]=90 <- [1,1]=117 [1,1]=60",
     .range = Range{-1, 1},
     .specials = Specials::none,
     .length = fixed_length<9>,
     .is_program = true},
    {.name = "two threads",
     .group = "ad_multithread",
     .dtypes = kWideFloats,
     .rounding = sum,
     .function = [](Call& c) -> Results { return on_two_threads(c); },
     .samples = "[3,3] [3,3]",
     .examples = "[1,1]=10 [1,1]=10 -> [1,1]=10000 <- [1,1]=2000 [1,1]=2000",
     .range = Range{-1, 1},
     .specials = Specials::none,
     .length = fixed_length<9>,
     .is_program = true},
    {.name = "chain",
     .group = "chains",
     .dtypes = kWideFloats,
     .rounding = sum,
     .function = [](Call& c) -> Results { return run_chain(c); },
     .samples = "[2,3,4] chain=0; [2,3,4] chain=1; [2,3,4] chain=2; [2,3,4] chain=3; [4,6] "
                "chain=4; [4,6] chain=5;"
                "[4,6] chain=6; [4,6] chain=7; [12] chain=8; [12] chain=9; [3,1,2,3] chain=10; "
                "[3,1,2,3] chain=11",
     .specials = Specials::none,
     .length = fixed_length<100>,
     .is_program = true},
};

}  // namespace

Ops programs() { return kOps; }

}  // namespace taper::conformance
