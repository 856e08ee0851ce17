#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kPairs = "[2,3] [2,3]; [] []; [4,1,3] [2,1]; [] [5]; [3,131] [131]";
constexpr std::string_view kWithNumber = "[2,3] value=3; [3,131] value=2";

Tensor updated(Tensor& (Tensor::*update)(const Operand&)&, Call& c) {
  Tensor target = c.take(0);
  return (target.*update)(c[1]);
}

constexpr Op kOps[] = {
    {.name = "add",
     .group = "add",
     .gradient_group = "ad_add",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) + c.take(1); },
     .samples = kPairs,
     .more_samples = "[257,259] [257,1]; [2,1,2,1,2,1,2,3] [2,1,2,1,2,1,1]",
     .examples = "[2,1]=1,2 [3]=10,20,30 -> [2,3]=11,21,31,12,22,32;"
                 "[2]=1,2 []=5 <- [2]=1 []=2; i32[1]=2147483647 i32[1]=1 -> i32[1]=-2147483648;"
                 "[2,3] [4] ! [2, 3]"},
    {.name = "add number",
     .group = "add",
     .gradient_group = "ad_add",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) + c.scalar("value"); },
     .samples = kWithNumber,
     .examples = "[2]=1,2 value=0.5 -> [2]=1.5,2.5; i32[2] value=0.5 ! not a value of i32"},
    {.name = "+=",
     .group = "add",
     .gradient_group = "ad_add",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return updated(&Tensor::operator+=, c); },
     .samples = "[2,3] [3]; [3,131] [3,131]",
     .examples = "[2]=1,2 []=3 -> [2]=4,5; [3] [2,3] ! does not broadcast"},
    {.name = "sub",
     .group = "sub",
     .gradient_group = "ad_sub",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) - c.take(1); },
     .samples = kPairs,
     .examples = "[2]=1,inf [2]=3,inf -> [2]=-2,nan; [2]=1,2 []=5 <- [2]=1 []=-2;"
                 "u8[1]=0 u8[1]=1 -> u8[1]=255"},
    {.name = "sub from number",
     .group = "sub",
     .gradient_group = "ad_sub",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.scalar("value") - c.take(0); },
     .samples = kWithNumber,
     .examples = "[2]=1,5 value=3 -> [2]=2,-2 <- [2]=-1"},
    {.name = "-=",
     .group = "sub",
     .gradient_group = "ad_sub",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return updated(&Tensor::operator-=, c); },
     .samples = "[2,3] [2,1]",
     .examples = "[2]=1,2 []=3 -> [2]=-2,-1"},
    {.name = "mul",
     .group = "mul",
     .gradient_group = "ad_mul",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) * c.take(1); },
     .samples = kPairs,
     .examples = "[2]=0,-2 [2]=inf,3 -> [2]=nan,-6; [2]=1,2 []=5 <- [2]=5 []=3;"
                 "[0] [1]=2 -> [0] <- [0] [1]=0"},
    {.name = "mul by number",
     .group = "mul",
     .gradient_group = "ad_mul",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) * c.scalar("value"); },
     .samples = kWithNumber,
     .examples = "[2]=1,-2 value=1.5 -> [2]=1.5,-3 <- [2]=1.5"},
    {.name = "*=",
     .group = "mul",
     .gradient_group = "ad_mul",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return updated(&Tensor::operator*=, c); },
     .samples = "[2,3] [2,1]",
     .examples = "[2]=1,2 []=3 -> [2]=3,6"},
    {.name = "div",
     .group = "div",
     .gradient_group = "ad_div",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) / c.take(1); },
     .samples = "[2,3] [2,3]:1..4; [] []:1..4; [4,1,3] [2,1]:-3..-1; [3,131] [131]:1..4",
     .examples =
         "[3]=1,-1,0 []=0 -> [3]=inf,-inf,nan; [2]=1,6 [2]=2,4 <- [2]=0.5,0.25 [2]=-0.25,-0.375;"
         "i32[4]=5,-5,5,-5 i32[4]=2,2,-2,-2 -> i32[4]=2,-2,-2,2;"
         "i32[1]=-2147483648 i32[1]=-1 -> i32[1]=-2147483648;"
         "i32[2] i32[2]=1,0 ! integer division by zero"},
    {.name = "div by number",
     .group = "div",
     .gradient_group = "ad_div",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c.take(0) / c.scalar("value"); },
     .samples = kWithNumber,
     .examples = "[2]=1,-3 value=4 -> [2]=0.25,-0.75; i32[2] value=0 ! integer division by zero"},
    {.name = "/=",
     .group = "div",
     .gradient_group = "ad_div",
     .dtypes = kNumbers,
     .rounding = relative,
     .function = [](Call& c) -> Results { return updated(&Tensor::operator/=, c); },
     .samples = "[2,3] [3]:1..4",
     .examples = "[2]=1,2 []=4 -> [2]=0.25,0.5"},
    {.name = "pow",
     .group = "powf",
     .rounding = relative,
     .function = [](Call& c) -> Results { return pow(c.take(0), c.take(1)); },
     .samples = "[2,3]:0.5..3 [2,3]; []:0.5..3 [4]; [3,131]:0.5..3 [131]",
     .examples = "[5]=-2,-2,-2,0,2 [5]=2,3,0.5,0,-2 -> [5]=4,-8,nan,1,0.25;"
                 "[3]=2,0,0 [3]=3,2,0 <- [3]=12,0,0 [3]=5.545177444,0,0"},
    {.name = "pow of number",
     .group = "powf",
     .rounding = relative,
     .function = [](Call& c) -> Results { return pow(c.scalar("value"), c.take(0)); },
     .samples = kWithNumber,
     .examples = "[2]=3,-1 value=2 -> [2]=8,0.5"},
    {.name = "pow to number",
     .group = "powf_scalar",
     .rounding = relative,
     .function = [](Call& c) -> Results { return pow(c.take(0), c.scalar("value")); },
     .samples = "[2,3] value=3; [3,37] value=2; [3,37]:0.5..3 value=-1.5; [4] value=0",
     .examples = "[2]=-2,3 value=2 -> [2]=4,9 <- [2]=-4,6; [2]=-2,3 value=3 -> [2]=-8,27;"
                 "[2]=-2,4 value=-1 -> [2]=-0.5,0.25; [2]=-4,4 value=0.5 -> [2]=nan,2",
     .is_program = true},
    {.name = "integer pow",
     .group = "powf_scalar",
     .dtypes = kNumbers & ~kFloats,
     .function = [](Call& c) -> Results { return pow(c.take(0), c.scalar("value")); },
     .samples = "[2,3] value=5; [4] value=0",
     .examples = "[2]=-2,3 value=3 -> [2]=-8,27; [2] value=-1 ! cannot take the exponent",
     .is_program = true},
    {.name = "maximum",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results { return maximum(c.take(0), c.take(1)); },
     .samples = kPairs,
     .examples =
         "[3]=1,nan,4 [3]=2,0,nan -> [3]=2,nan,nan; [2]=1,3 [2]=1,2 <- [2]=0.5,1 [2]=0.5,0"},
    {.name = "minimum",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results { return minimum(c.take(0), c.take(1)); },
     .samples = kPairs,
     .examples =
         "[3]=1,nan,4 [3]=2,0,nan -> [3]=1,nan,nan; [2]=1,3 [2]=1,2 <- [2]=0.5,0 [2]=0.5,1"},
    {.name = "clamp",
     .group = "clamp",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results {
       const auto bound = [&](std::string_view name) {
         return c.has(name) ? std::optional(c.scalar(name)) : std::nullopt;
       };
       return clamp(c[0], bound("min"), bound("max"));
     },
     .samples = "[2,3] min=0 max=1; [3,37] min=1; [3,37] max=1; [] min=1 max=0",
     .examples = "[4]=-3,0.5,3,nan min=-1 max=1 -> [4]=-1,0.5,1,nan; [1]=nan min=0 -> [1]=nan;"
                 "[1]=nan max=0 -> [1]=nan; [3]=1,1.5,3 min=1 max=2 <- [3]=0,1,0; [2] ! at least "
                 "one bound"},
};

}  // namespace

Ops arithmetic_ops() { return kOps; }

}  // namespace taper::conformance
