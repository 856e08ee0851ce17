#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kPairs = "[2,3] [2,3]; [4,1,3] []; [3,131]:-1..1 [131]:-1..1";
constexpr std::string_view kAnyShape = "[2,3]; []; [3,131]";
constexpr DTypes kBool = only(DType::boolean);

CloseOptions closeness(const Call& c) {
  return {c.real("rtol", 1e-5), c.real("atol", 1e-8), c.flag("equal_nan")};
}

Tensor verdict(bool holds, const Call& c) {
  return full({}, holds, {DType::boolean, c.options.device});
}

constexpr Op kOps[] = {
    {.name = "eq",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) == c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan [4]=2,2,2,nan -> bool[4]=0,1,0,0; []=0 []=-0.0 -> bool[]=1"},
    {.name = "ne",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) != c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan [4]=2,2,2,nan -> bool[4]=1,0,1,1"},
    {.name = "lt",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) < c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan []=2 -> bool[4]=1,0,0,0"},
    {.name = "le",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) <= c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan []=2 -> bool[4]=1,1,0,0"},
    {.name = "gt",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) > c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan []=2 -> bool[4]=0,0,1,0"},
    {.name = "ge",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c.take(0) >= c.take(1); },
     .samples = kPairs,
     .examples = "[4]=1,2,3,nan []=2 -> bool[4]=0,1,1,0"},
    {.name = "compare with number",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       const Tensor x = c[0];
       const Scalar y = c.scalar("value");
       return Tensors{(x == y), (x != y), (x < y), (x <= y), (x > y), (x >= y)};
     },
     .samples = "[3,37] value=1",
     .examples = "[]=2 value=2 -> bool[]=1 bool[]=0 bool[]=0 bool[]=1 bool[]=0 bool[]=1"},
    {.name = "not",
     .group = "map_comparison",
     .dtypes = kBool,
     .function = [](Call& c) -> Results { return ~c.take(0); },
     .samples = kAnyShape,
     .examples = "[2]=0,1 -> [2]=1,0"},
    {.name = "and",
     .group = "map_comparison",
     .dtypes = kBool,
     .function = [](Call& c) -> Results { return c.take(0) & c.take(1); },
     .samples = kPairs,
     .examples = "[2,1]=0,1 [2]=0,1 -> [2,2]=0,0,0,1"},
    {.name = "or",
     .group = "map_comparison",
     .dtypes = kBool,
     .function = [](Call& c) -> Results { return c.take(0) | c.take(1); },
     .samples = kPairs,
     .examples = "[2,1]=0,1 [2]=0,1 -> [2,2]=0,1,1,1"},
    {.name = "xor",
     .group = "map_comparison",
     .dtypes = kBool,
     .function = [](Call& c) -> Results { return c.take(0) ^ c.take(1); },
     .samples = kPairs,
     .examples = "[2,1]=0,1 [2]=0,1 -> [2,2]=0,1,1,0"},
    {.name = "isnan",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return isnan(c[0]); },
     .samples = kAnyShape,
     .examples = "[3]=1,-inf,nan -> bool[3]=0,0,1"},
    {.name = "isinf",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return isinf(c[0]); },
     .samples = kAnyShape,
     .examples = "[3]=1,-inf,nan -> bool[3]=0,1,0"},
    {.name = "isfinite",
     .group = "map_comparison",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return isfinite(c[0]); },
     .samples = kAnyShape,
     .examples = "[3]=1,-inf,nan -> bool[3]=1,0,0"},
    {.name = "isclose",
     .group = "close",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return isclose(c[0], c[1], closeness(c)); },
     .samples = "[2,3] [2,3]; [3,37] [37] rtol=0.5 atol=0.25 equal_nan=1",
     .examples = "[5]=1,1,inf,inf,nan [5]=1.000001,1.001,inf,-inf,nan -> bool[5]=1,0,1,0,0;"
                 "[2]=1,2 [2]=2,1 rtol=0.5 -> bool[2]=1,0; [1] [1] rtol=-1 ! cannot be negative"},
    {.name = "allclose",
     .group = "close",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return verdict(allclose(c[0], c[1], closeness(c)), c); },
     .samples = "[2,3] [2,3]; [2,3] [3] atol=300",
     .examples = "[2]=1,nan [2]=1,nan equal_nan=1 -> bool[]=1; [2]=1,2 [2]=1,3 -> bool[]=0"},
    {.name = "equal",
     .group = "close",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return verdict(equal(c[0], c[1]), c); },
     .samples = "[2,3] [2,3]; [2]=1 [2]=1",
     .examples = "[2]=1 [2]=1 -> bool[]=1; [2]=1 [1]=1 -> bool[]=0; [1]=nan [1]=nan -> bool[]=0"},
    {.name = "where",
     .group = "mask",
     .gradient_group = "ad_mask",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return where(c[0], c.take(1), c.take(2)); },
     .samples = "bool[2,3] [2,3] [2,3]; bool[4,1] [3] []; bool[3,131] [131] [3,131]",
     .examples = "bool[3]=1,0,1 [3]=1,nan,3 []=9 -> [3]=1,9,3 <- - [3]=1,0,1 []=1; [2] [2] [2] ! "
                 "bool condition"},
    {.name = "masked_fill",
     .group = "mask",
     .gradient_group = "ad_mask",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return masked_fill(c.take(0), c[1], c.scalar("value")); },
     .samples = "[2,3] bool[2,3] value=1; [3,131] bool[131] value=0",
     .examples = "[3]=1,nan,3 bool[3]=0,1,0 value=-inf -> [3]=1,-inf,3 <- [3]=1,0,1;"
                 "[3] bool[2,3] value=0 ! does not broadcast"},
};

}  // namespace

Ops comparison_ops() { return kOps; }

}  // namespace taper::conformance
