#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

std::optional<std::int64_t> bound(const Call& c, std::string_view name, std::size_t axis = 0) {
  return c.has(name) ? std::optional(c.integers(name)[axis]) : std::nullopt;
}

int nth_axis(const Call& c, int n) { return static_cast<int>(c.axes()[n]); }

/// One for each entry of the setting `step`.
std::vector<Slice> slices(const Call& c) {
  std::vector<Slice> all;
  for (const std::int64_t step : c.integers("step")) {
    all.push_back({bound(c, "start", all.size()), bound(c, "stop", all.size()), step});
  }
  return all;
}

constexpr Op kOps[] = {
    {.name = "reshape",
     .group = "reshape",
     .gradient_group = "ad_reshape",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].reshape(c.axes("shape")); },
     .samples = "[2,3,4] shape=4,-1; [2,3,4] shape=2,3,2,2; [] shape=1,1; [1] shape=",
     .examples = "[2,2]=1,2,3,4 shape=-1 -> [4]=1,2,3,4 <- [2,2]=1; [0,3] shape=3,0 -> [3,0];"
                 "[6] shape=-1,-1 ! only one size; [6] shape=-2,3 ! only one size; [6] shape=4 ! "
                 "do not make shape;"
                 "[2,3] shape=0,3 ! do not make shape"},
    {.name = "flatten",
     .group = "flatten",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].flatten(nth_axis(c, 0), nth_axis(c, 1)); },
     .samples = "[2,3,4] axes=1,2; [2,3,4] axes=0,-1; [2,3,4] axes=1,1; [] axes=0,-1",
     .examples = "[1,2,2]=1,2,3,4 axes=0,1 -> [2,2]=1,2,3,4; [2,3] axes=1,0 ! comes after; [2,3] "
                 "axes=0,2 ! axis 2"},
    {.name = "squeeze",
     .group = "squeeze",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].squeeze(c.axes()); },
     .samples = "[2,1,3,1] axes=1; [1,2,1,3]; [1,2,1] axes=-1,1; [] axes=0",
     .examples = "[1,2,1]=1,2 -> [2]=1,2; [1,2]=1,2 axes=1 -> [1,2]=1,2; [2] axes=1 ! axis 1"},
    {.name = "unsqueeze",
     .group = "squeeze",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].unsqueeze(c.axes()); },
     .samples = "[2,3] axes=1; [2,3] axes=-1,0; [] axes=0",
     .examples = "[2]=1,2 axes=0,2 -> [1,2,1]=1,2; [2] axes=2 ! axis 2; [1,1,1,1,1,1,1,1] axes=0 ! "
                 "at most 8"},
    {.name = "transpose",
     .group = "transpose",
     .gradient_group = "ad_transpose",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].transpose(nth_axis(c, 0), nth_axis(c, 1)); },
     .samples = "[2,3,4] axes=0,2; [2,3] axes=-1,-2; [] axes=0,0; [67,131] axes=0,1",
     .examples = "[2,3]=1,2,3,4,5,6 axes=0,1 -> [3,2]=1,4,2,5,3,6; [2,3] axes=0,2 ! axis 2"},
    {.name = "permute",
     .group = "permute",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].permute(c.axes()); },
     .samples = "[2,3,4] axes=2,0,1; [2,3,4,5] axes=-1,1,0,2; []",
     .examples = "[2,1,2]=1,2,3,4 axes=2,0,1 -> [2,2,1]=1,3,2,4; [2,3] axes=0,0 ! twice; [2,3] "
                 "axes=0,2 ! axis 2;"
                 "[2,3] axes=0 ! does not list"},
    {.name = "expand",
     .group = "expand",
     .gradient_group = "ad_expand",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].expand(c.axes("shape")); },
     .samples = "[3,1] shape=2,-1,4; [] shape=2,3; [1] shape=0",
     .examples = "[2,1]=1,2 shape=2,3 -> [2,3]=1,1,1,2,2,2 <- [2,1]=3; [2] shape=3 ! expand; [2] "
                 "shape=-1,2 ! expand"},
    {.name = "flip",
     .group = "flip",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].flip(c.axes()); },
     .samples = "[2,3,4] axes=0,2; [3,37] axes=-1; [] axes=0",
     .examples =
         "[2,2]=1,2,3,4 axes=0 -> [2,2]=3,4,1,2; [2,3] axes=1,1 ! twice; [2,3] axes=2 ! axis 2"},
    {.name = "narrow",
     .group = "slice",
     .gradient_group = "ad_slice",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return c[0].narrow(c.integer("axis"), c.integer("start"), c.integer("length"));
     },
     .samples = "[2,5] axis=1 start=1 length=3; [5,2] start=-2 length=2; [3] start=3 length=0",
     .examples = "[4]=1,2,3,4 start=1 length=2 -> [2]=2,3 <- [4]=0,1,1,0; [4] start=3 length=2 ! "
                 "do not fit"},
    {.name = "select",
     .group = "select",
     .gradient_group = "ad_select",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return c[0].select(c.integer("axis"), c.integer("index"));
     },
     .samples = "[2,3,4] axis=1 index=2; [3] index=-1",
     .examples =
         "[2,2]=1,2,3,4 axis=1 index=0 -> [2]=1,3 <- [2,2]=1,0,1,0; [2] index=2 ! out of range"},
    {.name = "slice axis",
     .group = "slice",
     .gradient_group = "ad_slice",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return c[0].slice(c.integer("axis"), bound(c, "start"), bound(c, "stop"),
                         c.integer("step", 1));
     },
     .samples = "[2,7] axis=1 start=1 step=2; [7,2] start=-5 stop=99; [7] start=5 stop=0 step=-2",
     .examples = "[5]=1,2,3,4,5 step=-2 -> [3]=5,3,1; [3]=1,2,3 start=2 stop=1 -> [0] <- [3]=0; "
                 "[3] step=0 ! cannot be 0"},
    {.name = "slice",
     .group = "slice",
     .gradient_group = "ad_slice",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].slice(slices(c)); },
     .samples = "[4,5,2] start=1,0 stop=3,5 step=1,2; [4,5] step=-1,3",
     .examples = "[2,3]=1,2,3,4,5,6 start=1,-2 step=1,1 -> [1,2]=5,6; [3] step=1,1 ! too many"},
    {.name = "assign",
     .group = "slice",
     .gradient_group = "ad_slice",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       Tensor target = c.take(0);
       return target.assign(slices(c), c[1]);
     },
     .samples = "[4,5] [2,3] start=1,0 stop=3,5 step=1,2; [4,5] [5] step=2,-1; [] []",
     .examples = "[4]=1,2,3,4 [2]=8,9 start=1 step=2 -> [4]=1,8,3,9 <- [4]=1,0,1,0 [2]=1; [4] [3] "
                 "step=2 ! assign"},
};

}  // namespace

Ops view_ops() { return kOps; }

}  // namespace taper::conformance
