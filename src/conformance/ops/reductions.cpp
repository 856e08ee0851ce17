#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kOverAxes =
    "[2,3,4] axes=1; [2,3,4] axes=0,-1 keepdim=1; [3,5]; []; [3,131] axes=1; [131,19] axes=0";
constexpr std::string_view kAlongAxis =
    "[2,3,4] axis=1; [] axis=0; [3,131] axis=-1 keepdim=1; [131,19] axis=0";
constexpr std::string_view kToSort =
    "[2,5] axis=1; [4,2,3] axis=0 descending=1; [] axis=0; [2,131] axis=-1 descending=1";
constexpr std::string_view kSpreads =
    "[2,3,4] axes=1; [2,3,4] axes=0,2 keepdim=1 correction=0; [3,131]";

VarianceOptions variance(const Call& c) { return {c.real("correction", 1), c.flag("keepdim")}; }

std::optional<int> axis_if_any(const Call& c) {
  return c.has("axis") ? std::optional(c.integer("axis")) : std::nullopt;
}

constexpr Op kOps[] = {
    {.name = "sum",
     .group = "aggregation",
     .gradient_group = "ad_aggregation",
     .dtypes = kAny,
     .rounding = sum,
     .function = [](Call& c) -> Results { return c[0].sum(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .more_samples = "[70001]",
     .examples = "[2,3]=1,2,3,4,5,6 axes=0 -> [3]=5,7,9; [2,3]=1,2,3,4,5,6 -> []=21 <- [2,3]=1; "
                 "[0] -> []=0;"
                 "bool[3]=1,0,1 -> i64[]=2; f16[3000]=1 -> f16[]=3000; [2,3] axes=2 ! axis 2; "
                 "[2,3] axes=1,-1 ! twice"},
    {.name = "mean",
     .group = "aggregation",
     .gradient_group = "ad_aggregation",
     .rounding = average,
     .function = [](Call& c) -> Results { return c[0].mean(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .examples = "[2,2]=1,2,3,5 axes=1 keepdim=1 -> [2,1]=1.5,4 <- [2,2]=0.5; [0] -> []=nan;"
                 "f16[4]=60000 -> f16[]=60000"},
    {.name = "prod",
     .group = "aggregation",
     .gradient_group = "ad_aggregation",
     .dtypes = kAny,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c[0].prod(c.axes(), c.flag("keepdim")); },
     .samples = "[2,3,4] axes=1; [2,3,2] axes=0,-1 keepdim=1; []; [3,37]:0.75..1.25 axes=1;"
                "[2,1,3,4] axes=0,1",
     .examples = "[3]=2,3,4 -> []=24 <- [3]=12,8,6; [3]=2,0,4 <- [3]=0,8,0; [0] -> []=1; "
                 "i32[2]=-3,5 -> i64[]=-15"},
    {.name = "all",
     .group = "aggregation",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].all(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .examples = "[2,2]=1,nan,0,2 axes=1 -> bool[2]=1,0; [0] -> bool[]=1"},
    {.name = "any",
     .group = "aggregation",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].any(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .examples = "[2,2]=0,0,0,2 axes=1 -> bool[2]=0,1; [0] -> bool[]=0"},
    {.name = "var",
     .group = "var",
     .rounding = average,
     .function = [](Call& c) -> Results { return c[0].var(c.axes(), variance(c)); },
     .samples = kSpreads,
     .examples = "[3]=1,2,6 -> []=7 <- [3]=-2,-1,3; [2]=1,3 correction=0 -> []=1; [1]=5 -> []=nan;"
                 "[3]=100001,100002,100003 -> []=1",
     .specials = Specials::nan},
    {.name = "std",
     .group = "var",
     .rounding = average,
     .function = [](Call& c) -> Results { return c[0].std(c.axes(), variance(c)); },
     .samples = "[2,7] axes=1; [2,3,4] axes=0,2 keepdim=1 correction=0; [3,131]",
     .examples = "[3]=1,3,5 -> []=2 <- [3]=-0.5,0,0.5; [2]=4 -> []=0 <- [2]=0",
     .specials = Specials::nan},
    {.name = "logsumexp",
     .group = "logsumexp",
     .rounding = average,
     .function = [](Call& c) -> Results { return c[0].logsumexp(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .examples =
         "[3]=1,2,3 -> []=3.407605964 <- [3]=0.09003057317,0.2447284711,0.6652409558;"
         "[3,2]=1000,1000,-inf,-inf,inf,0 axes=1 -> [3]=1000.693147,-inf,inf; [0] -> []=-inf"},
    {.name = "amax",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].amax(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .more_samples = "[70001]",
     .examples = "[2,2]=-1,-7,nan,2 axes=1 -> [2]=-1,nan; [3]=4,1,4 <- [3]=0.5,0,0.5; [2,0] axes=1 "
                 "! size 0"},
    {.name = "amin",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].amin(c.axes(), c.flag("keepdim")); },
     .samples = kOverAxes,
     .examples = "[2,2]=1,7,2,nan axes=1 -> [2]=1,nan; [0] ! size 0"},
    {.name = "max",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].max(c.integer("axis"), c.flag("keepdim")); },
     .samples = kAlongAxis,
     .examples =
         "[2,2]=1,7,3,2 axis=0 -> [2]=3,7 i32[2]=1,0 <- [2,2]=0,1,1,0; [3]=1,4,4 <- [3]=0,1,0;"
         "[4]=9,nan,1,nan -> []=nan i32[]=1"},
    {.name = "min",
     .group = "maxmin",
     .gradient_group = "ad_maxmin",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].min(c.integer("axis"), c.flag("keepdim")); },
     .samples = kAlongAxis,
     .examples = "[2,2]=1,7,3,2 axis=0 -> [2]=1,2 i32[2]=0,1 <- [2,2]=1,0,0,1"},
    {.name = "argmax",
     .group = "arg",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].argmax(axis_if_any(c), c.flag("keepdim")); },
     .samples = kAlongAxis,
     .more_samples = "[3,5]; [70001]",
     .examples =
         "[2,3]=1,5,5,nan,9,nan axis=1 -> i32[2]=1,0; [2,2]=1,2,4,3 -> i32[]=2; [0] ! size 0"},
    {.name = "argmin",
     .group = "arg",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].argmin(axis_if_any(c), c.flag("keepdim")); },
     .samples = kAlongAxis,
     .more_samples = "[3,5] keepdim=1",
     .examples = "[2,3]=5,1,1,0,nan,nan axis=1 -> i32[2]=1,1"},
    {.name = "cumsum",
     .group = "cumsum",
     .dtypes = kAny,
     .rounding = sum,
     .function = [](Call& c) -> Results { return c[0].cumsum(c.integer("axis")); },
     .samples = kAlongAxis,
     .examples = "[2,3]=1,2,3,4,5,6 axis=1 -> [2,3]=1,3,6,4,9,15 <- [2,3]=3,2,1,3,2,1; u8[2]=200 "
                 "-> i64[2]=200,400",
     .length = along_axis},
    {.name = "cumprod",
     .group = "cumsum",
     .dtypes = kAny,
     .rounding = relative,
     .function = [](Call& c) -> Results { return c[0].cumprod(c.integer("axis")); },
     .samples = "[2,3,4] axis=1; [] axis=0; [3,37]:0.75..1.25 axis=-1",
     .examples = "[3]=2,0,4 -> [3]=2,0,0 <- [3]=1,10,0",
     .length = along_axis},
    {.name = "sort",
     .group = "sort",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return sort(c[0], c.integer("axis"), c.flag("descending"));
     },
     .samples = kToSort,
     .examples = "[4]=2,nan,1,2 -> [4]=1,2,2,nan i32[4]=2,0,3,1;"
                 "[4]=2,nan,1,2 descending=1 -> [4]=nan,2,2,1 i32[4]=1,0,3,2"},
    {.name = "argsort",
     .group = "sort",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return argsort(c[0], c.integer("axis"), c.flag("descending"));
     },
     .samples = kToSort,
     .examples = "[4]=0,-0.0,-1,0 -> i32[4]=2,0,1,3"},
    {.name = "topk",
     .group = "topk",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return topk(c[0], c.integer("k"), c.integer("axis"), !c.flag("smallest"));
     },
     .samples = "[3,5] k=2 axis=1; [4,2,3] k=1 smallest=1; [2,131] k=7 axis=-1; [3] k=0",
     .examples = "[4]=1,9,3,7 k=2 -> [2]=9,7 i32[2]=1,3 <- [4]=0,1,0,1; [3] k=4 ! cannot take 4"},
};

}  // namespace

Ops reduction_ops() { return kOps; }

}  // namespace taper::conformance
