#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kShapes = "shape=2,3; shape=; shape=0,4; shape=3,131";

/// Restarts the random sequence, so that every backend is asked for the same values.
Shape seeded_shape(const Call& c) {
  manual_seed(c.has("seed") ? c.integer("seed") : c.seed);
  return c.axes("shape");
}

/// The mean and variance to one decimal place, and whether all values are in [low, high).
Results summary(const Tensor& values, const Call& c) {
  const Tensor x = values.to(DType::f32);
  const Tensor is_inside = (x >= c.real("low")) & (x < c.real("high"));
  return Tensors{round(x.mean() * 10), round(x.var() * 10), is_inside.all()};
}

constexpr Op kOps[] = {
    {.name = "zeros",
     .group = "init",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return zeros(c.axes("shape"), c.options); },
     .samples = kShapes,
     .examples = "shape=2,3 -> [2,3]=0; shape=2,-3 ! zeros"},
    {.name = "ones",
     .group = "init",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return ones(c.axes("shape"), c.options); },
     .samples = kShapes,
     .examples = "shape=3 -> [3]=1"},
    {.name = "empty",
     .group = "init",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       Tensor blank = empty(c.axes("shape"), c.options);
       return blank.assign({}, 1);
     },
     .samples = kShapes,
     .examples = "shape=2,2 -> [2,2]=1; shape=-1 ! empty"},
    {.name = "zeros_like",
     .group = "init",
     .gradient_group = kNoGradient,
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return zeros_like(c[0]); },
     .samples = "[2,3]; []",
     .examples = "i32[2]=4,5 -> i32[2]=0"},
    {.name = "ones_like",
     .group = "init",
     .gradient_group = kNoGradient,
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return ones_like(c[0]); },
     .samples = "[2,3]; []",
     .examples = "[2]=nan,5 -> [2]=1"},
    {.name = "eye",
     .group = "init",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return eye(c.integer("size"), c.options); },
     .samples = "size=3; size=0; size=1",
     .examples = "size=2 -> [2,2]=1,0,0,1; size=-1 ! eye"},
    {.name = "full",
     .group = "full",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return full(c.axes("shape"), c.scalar("value"), c.options);
     },
     .samples = "shape=2,3 value=1; shape= value=0; shape=3,131 value=1",
     .examples = "shape=2 value=-2.5 -> [2]=-2.5; shape=1 value=nan -> [1]=nan"},
    {.name = "full_like",
     .group = "full",
     .gradient_group = kNoGradient,
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return full_like(c[0], c.scalar("value")); },
     .samples = "[2,3] value=1",
     .examples = "i32[2] value=-7 -> i32[2]=-7; i32[2] value=0.5 ! not a value of i32;"
                 "u8[2] value=256 ! not a value of u8"},
    {.name = "arange",
     .group = "arange",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results { return arange(c.scalar("end"), c.options); },
     .samples = "end=5; end=0; end=131",
     .examples = "end=3 -> [3]=0,1,2; end=2.5 -> [3]=0,1,2; end=-1 ! do not lead"},
    {.name = "arange with step",
     .group = "arange_step",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results {
       return arange(c.scalar("start"), c.scalar("end"), c.scalar("step"), c.options);
     },
     .samples = "start=2 end=11 step=3; start=9 end=1 step=-2; start=4 end=4 step=1",
     .examples =
         "start=-3 end=3 step=2 -> [3]=-3,-1,1; start=1 end=0 step=-0.25 -> [4]=1,0.75,0.5,0.25;"
         "start=0 end=3 step=0 ! do not lead; start=0 end=3 step=-1 ! do not lead"},
    {.name = "linspace",
     .group = "arange_step",
     .dtypes = kAny,
     .rounding = relative,
     .function = [](Call& c) -> Results {
       return linspace(c.real("start"), c.real("end"), c.integer("steps"), c.options);
     },
     .samples = "start=0 end=8 steps=5; start=3 end=9 steps=1; start=1 end=2 steps=0",
     .examples =
         "start=1 end=-1 steps=5 -> [5]=1,0.5,0,-0.5,-1; start=0 end=1 steps=-1 ! linspace"},
    {.name = "to",
     .group = "cast",
     .gradient_group = kNoGradient,
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].to(kAllDTypes[c.integer("dtype")]); },
     .samples = "[3,37]:0..9 dtype=f32; [3,37] dtype=f64; [3,37] dtype=f16; [3,37] dtype=bf16;"
                "[3,37]:-9..9 dtype=i32; [3,37]:-9..9 dtype=i64; [3,37]:0..99 dtype=u8",
     .examples =
         "[4]=1.9,-1.9,0.5,7 dtype=i32 -> i32[4]=1,-1,0,7; bool[2]=1,0 dtype=f32 -> [2]=1,0;"
         "i32[2]=-3,16777217 dtype=f32 -> [2]=-3,16777216;"
         "[3]=nan,3e9,-inf dtype=i32 -> i32[3]=0,2147483647,-2147483648;"
         "[3]=2049,2051,65520 dtype=f16 -> f16[3]=2048,2052,inf;"
         "[2]=257,259 dtype=bf16 -> bf16[2]=256,260"},
    {.name = "to and back",
     .group = "cast",
     .dtypes = kAny,
     .function = [](Call& c) -> Results {
       return c[0].to(kAllDTypes[c.integer("dtype")]).to(c[0].dtype());
     },
     .samples = "[2,3] dtype=f64",
     .examples = "[2]=1.5,-2 dtype=f16 -> [2]=1.5,-2 <- [2]=1",
     .is_program = true},
    {.name = "to bool",
     .group = "bool",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].to(DType::boolean); },
     .samples = "[2,3]; []; [3,131]:-1..1",
     .examples = "[5]=0,-0.0,0.25,-3,nan -> bool[5]=0,0,1,1,1; i32[3]=0,256,-1 -> bool[3]=0,1,1"},
    {.name = "clone",
     .group = "cast",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].clone(); },
     .samples = "[2,3,4]; []; [67,131]",
     .examples = "[2]=1,nan -> [2]=1,nan"},
    {.name = "contiguous",
     .group = "cast",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return c[0].contiguous(); },
     .samples = "[2,3,4]",
     .examples = "[2]=1,2 -> [2]=1,2"},
    {.name = "rand",
     .group = "random",
     .function = [](Call& c) -> Results { return rand(seeded_shape(c), c.options); },
     .samples = kShapes,
     // Philox's published answer for a key and counter of 0, cut to 24 bits.
     .examples = "shape=4 seed=0 -> [4]=0x6627e8p-24,0xe169c5p-24,0xbc57acp-24,0x9b00dbp-24"},
    {.name = "randn",
     .group = "random",
     .function = [](Call& c) -> Results { return randn(seeded_shape(c), c.options); },
     .samples = kShapes},
    {.name = "randint",
     .group = "random",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results {
       return randint(c.integer("low"), c.integer("high"), seeded_shape(c), c.options);
     },
     .samples = "low=3 high=9 shape=5,7",
     .examples = "low=-4 high=-3 shape=3 -> [3]=-4; low=2 high=2 shape=3 ! no integer"},
    {.name = "bernoulli",
     .group = "random",
     .gradient_group = kNoGradient,
     .function = [](Call& c) -> Results {
       manual_seed(c.seed);
       return bernoulli(c[0]);
     },
     .samples = "[5,7]:0..1",
     .examples = "[4]=1,0,0,1 -> [4]=1,0,0,1; [1]=1.5 ! from 0 to 1; [1]=nan ! from 0 to 1"},
    {.name = "moments of rand",
     .group = "random",
     .function = [](Call& c) -> Results { return summary(rand(seeded_shape(c), c.options), c); },
     .examples = "shape=20000 low=0 high=1 -> []=5 []=1 bool[]=1",
     .is_program = true},
    {.name = "moments of randn",
     .group = "random",
     .function = [](Call& c) -> Results { return summary(randn(seeded_shape(c), c.options), c); },
     .examples = "shape=40000 low=-7 high=7 -> []=0 []=10 bool[]=1",
     .is_program = true},
    {.name = "moments of randint",
     .group = "random",
     .function = [](Call& c) -> Results {
       return summary(randint(c.integer("low"), c.integer("high"), seeded_shape(c), c.options), c);
     },
     .examples = "shape=80000 low=-1 high=4 -> []=10 []=20 bool[]=1",
     .is_program = true},
};

}  // namespace

Ops creation_ops() { return kOps; }

}  // namespace taper::conformance
