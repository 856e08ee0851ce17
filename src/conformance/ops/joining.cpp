#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

Tensor padded(const Call& c, PadMode mode) {
  return pad(c[0], c.integers("amounts"), {mode, c.scalar("value")});
}

constexpr Op kOps[] = {
    {.name = "cat",
     .group = "cat",
     .gradient_group = "ad_cat",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return cat(c.inputs, c.integer("axis")); },
     .samples = "[2,3] [2,4] axis=1; [1,3] [0,3] [2,3]; [2,3,37] [2,1,37] axis=-2",
     .examples = "[2,1]=1,2 [2,2]=3,4,5,6 axis=1 -> [2,3]=1,3,4,2,5,6 <- [2,1]=1 [2,2]=1;"
                 "[2,3] [3,3] axis=1 ! differ outside; axis=0 ! at least one; [2] [2] axis=1 ! "
                 "axis 1; [] [] ! cat"},
    {.name = "stack",
     .group = "stack",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return stack(c.inputs, c.integer("axis")); },
     .samples = "[2,3] [2,3] axis=1; [] [] []; [37] [37] axis=-1",
     .examples = "[2]=1,2 [2]=3,4 axis=1 -> [2,2]=1,3,2,4; [2] [3] ! shapes differ"},
    {.name = "split",
     .group = "split",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return split(c[0], c.integer("size"), c.integer("axis"));
     },
     .samples = "[2,5] size=2 axis=1; [3,2] size=9",
     .examples = "[3]=1,2,3 size=2 -> [2]=1,2 [1]=3 <- [3]=1,1,0; [3] size=0 ! cannot cut"},
    {.name = "split_with_sizes",
     .group = "split",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return split_with_sizes(c[0], c.integers("sizes"), c.integer("axis"));
     },
     .samples = "[2,5] sizes=1,0,4 axis=-1",
     .examples = "[3]=1,2,3 sizes=1,2 -> [1]=1 [2]=2,3; [3] sizes=1,1 ! add up to 2"},
    {.name = "unbind",
     .group = "split",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return unbind(c[0], c.integer("axis")); },
     .samples = "[2,3] axis=1; [3]",
     .examples = "[2,2]=1,2,3,4 axis=1 -> [2]=1,3 [2]=2,4; [] ! unbind"},
    {.name = "repeat",
     .group = "repeat",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return repeat(c[0], c.axes("counts")); },
     .samples = "[2,3] counts=2,3; [2,1] counts=2,1,4; [] counts=3; [2] counts=0",
     .examples = "[2]=1,2 counts=2,2 -> [2,4]=1,2,1,2,1,2,1,2 <- [2]=4; [2,3] counts=2 ! too few; "
                 "[2] counts=-1 ! repeat"},
    {.name = "pad",
     .group = "pad",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return padded(c, PadMode::constant); },
     .samples = "[2,3] amounts=1,2,0,1 value=1; [2,5] amounts=-1,2; [4,5] amounts=1,-2,-1,-1",
     .examples = "[2]=1,2 amounts=1,2 value=9 -> [5]=9,1,2,9,9 <- [2]=1; [2] amounts=1 ! pairs; "
                 "[2] amounts=-2,-1 ! cannot pad"},
    {.name = "pad reflect",
     .group = "pad",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return padded(c, PadMode::reflect); },
     .samples = "[2,3,4] amounts=3,1,1,2; [2,5] amounts=-1,2",
     .examples = "[1,3]=1,2,3 amounts=2,1 -> [1,6]=3,2,1,2,3,2 <- [1,3]=1,3,2; [1,3] amounts=3,0 ! "
                 "too short"},
    {.name = "pad replicate",
     .group = "pad",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return padded(c, PadMode::replicate); },
     .samples = "[2,3,4] amounts=5,1,0,2",
     .examples = "[1,3]=1,2,3 amounts=2,1 -> [1,6]=1,1,1,2,3,3"},
    {.name = "pad circular",
     .group = "pad",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return padded(c, PadMode::circular); },
     .samples = "[2,3,4] amounts=4,1,1,2",
     .examples = "[1,3]=1,2,3 amounts=2,1 -> [1,6]=2,3,1,2,3,1; [1,3] amounts=4,0 ! too short"},
};

}  // namespace

Ops joining_ops() { return kOps; }

}  // namespace taper::conformance
