#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kScatters =
    "[3,4] i32[3,2]:0..3 [3,2] axis=1; [3,4,2] i64[5,2,2]:0..2 [6,3,2]; [] i32[]=0 [];"
    "[5,37] i32[9,37]:0..4 [9,37]";
constexpr std::string_view kMatrices =
    "[3,4]; [2,4,3] diagonal=1; [5,37] diagonal=-2; [2,2] diagonal=99";

/// No more values than this go to one place.
std::int64_t index_count(const Call& c) { return c[1].numel(); }

constexpr Op kOps[] = {
    {.name = "gather",
     .group = "gather_scatter",
     .gradient_group = "ad_gather_scatter",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return gather(c[0], c.integer("axis"), c[1]); },
     .samples =
         "[3,4] i32[3,5]:0..3 axis=1; [3,4,2] i64[5,2,2]:0..2; [] i32[]=0; [5,37] i32[9,37]:0..4",
     .examples =
         "[2,2]=1,2,3,4 i32[2,2]=0,0,1,0 axis=1 -> [2,2]=1,1,4,3 <- [2,2]=2,0,1,1;"
         "[3] i32[1]=3 ! index 3 is out of range; [3] i32[1]=-1 ! index -1; [3] [1]=0 ! i32 or i64;"
         "[2,2] i32[3,1]=0 axis=1 ! do not fit"},
    {.name = "scatter",
     .group = "gather_scatter",
     .gradient_group = "ad_gather_scatter",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return scatter(c.take(0), c.integer("axis"), c[1], c[2]);
     },
     .samples = kScatters,
     .examples = "[3]=1,2,3 i32[3]=2,0,2 [3]=7,8,9 -> [3]=8,2,9 <- [3]=0,1,0 - [3]=0,1,1;"
                 "[3] i32[1]=3 [1] ! out of range; [3] i32[2]=0 [1] ! do not fit"},
    {.name = "scatter number",
     .group = "gather_scatter",
     .gradient_group = "ad_gather_scatter",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return scatter(c.take(0), c.integer("axis"), c[1], c.scalar("value"));
     },
     .samples = "[3,4] i32[3,2]:0..3 axis=1 value=1",
     .examples = "[3]=1,2,3 i32[1]=1 value=9 -> [3]=1,9,3"},
    {.name = "scatter_add",
     .group = "gather_scatter",
     .gradient_group = "ad_gather_scatter",
     .dtypes = kNumbers,
     .rounding = average,
     .function = [](Call& c) -> Results {
       return scatter_add(c.take(0), c.integer("axis"), c[1], c[2]);
     },
     .samples = kScatters,
     .examples = "[3]=1,2,3 i32[3]=2,0,2 [3]=7,8,9 -> [3]=9,2,19 <- [3]=1 - [3]=1",
     .length = index_count},
    {.name = "index_select",
     .group = "select",
     .gradient_group = "ad_select",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return index_select(c[0], c.integer("axis"), c[1]); },
     .samples = "[2,4,3] i32[5]:0..3 axis=1; [5,37] i64[9]:0..4; [3] i32[]=2; [] i32[1]=0",
     .examples =
         "[2,2]=1,2,3,4 i32[3]=1,1,0 -> [3,2]=3,4,3,4,1,2 <- [2,2]=1,1,2,2;"
         "[2] i32[1]=0 axis=1 ! axis 1; [2] i32[1]=2 ! out of range; [2] i32[1,1]=0 ! a vector"},
    {.name = "index_add",
     .group = "select",
     .gradient_group = "ad_select",
     .dtypes = kNumbers,
     .rounding = average,
     .function = [](Call& c) -> Results {
       return index_add(c.take(0), c.integer("axis"), c[1], c[2]);
     },
     .samples = "[2,4] i32[5]:0..3 [2,5] axis=1; [5,37] i64[9]:0..4 [9,37]",
     .examples = "[3]=1,2,3 i32[3]=2,0,2 [3]=7,8,9 -> [3]=9,2,19; [3] i32[2]=0 [3] ! a source",
     .length = index_count},
    {.name = "embedding",
     .group = "module_forward",
     .gradient_group = "module_backward",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return embedding(c[0], c[1]); },
     .samples = "i32[2,3]:0..4 [5,4]; i64[]=1 [2,3]; i64[4,9]:0..6 [7,37]",
     .examples = "i32[1,3]=1,0,1 [2,2]=1,2,3,4 -> [1,3,2]=3,4,1,2,3,4;"
                 "i32[3]=1,0,1 [3,1]=5 <- - [3,1]=1,2,0; i32[1]=2 [2,2] ! index 2; i32[1]=0 [2] ! "
                 "a weight"},
    {.name = "one_hot",
     .group = "one_hot",
     .dtypes = kIndices,
     .function = [](Call& c) -> Results { return one_hot(c[0], c.integer("classes", -1)); },
     .samples = "[2,3]:0..4 classes=5; [7]:0..3; []:0..2 classes=3",
     .examples =
         "[2]=2,0 -> [2,3]=0,0,1,1,0,0; [1]=3 classes=3 ! out of range; [1]=-1 ! out of range"},
    {.name = "argwhere",
     .group = "argwhere_nonzero",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return argwhere(c[0]); },
     .samples = "[2,3,4]:-1..1; []; [3,37]:0..1",
     .examples = "[2,2]=0,nan,3,0 -> i32[2,2]=0,1,1,0; bool[3]=0 -> i32[0,1]; []=1 -> i32[1,0]"},
    {.name = "nonzero by axis",
     .group = "argwhere_nonzero",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return unbind(nonzero(c[0]), 1); },
     .samples = "[3,4]:0..1",
     .examples = "bool[2,2]=0,1,1,1 -> i32[3]=0,1,1 i32[3]=1,0,1"},
    {.name = "tril",
     .group = "tril_triu",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return tril(c[0], c.integer("diagonal")); },
     .samples = kMatrices,
     .examples = "[2,2]=1,nan,3,4 -> [2,2]=1,0,3,4 <- [2,2]=1,0,1,1; [3] ! at least 2 axes"},
    {.name = "triu",
     .group = "tril_triu",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return triu(c[0], c.integer("diagonal")); },
     .samples = kMatrices,
     .examples = "[2,3]=1,2,3,4,5,6 diagonal=1 -> [2,3]=0,2,3,0,0,6"},
};

}  // namespace

Ops indexing_ops() { return kOps; }

}  // namespace taper::conformance
