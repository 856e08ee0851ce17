#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kAnyShape = "[2,3]; []; [3,131]";
constexpr std::string_view kLines =
    "[2,3] axis=1; [4,2,3] axis=0; [] axis=0; [3,131] axis=-1; [5,37,19] axis=1";

constexpr Op kOps[] = {
    {.name = "relu",
     .group = "relu",
     .gradient_group = "ad_relu",
     .dtypes = kNumbers,
     .function = [](Call& c) -> Results { return relu(c.take(0)); },
     .samples = kAnyShape,
     .examples = "[4]=-1,0,2,nan -> [4]=0,0,2,nan; [3]=-1,0,2 <- [3]=0,0,1"},
    {.name = "leaky_relu",
     .group = "leaky_relu",
     .rounding = relative,
     .function = [](Call& c) -> Results { return leaky_relu(c.take(0), c.real("slope")); },
     .samples = "[2,3] slope=0.25; [] slope=2; [3,131] slope=-0.5",
     .examples = "[3]=-2,0,3 slope=0.25 -> [3]=-0.5,0,3 <- [3]=0.25,0.25,1"},
    {.name = "prelu",
     .group = "prelu",
     .rounding = relative,
     .function = [](Call& c) -> Results { return prelu(c[0], c[1]); },
     .samples = "[2,3,4] [3]; [5] [1]; [] []; [2,3,37] [1]",
     .examples = "[2,2]=-1,-2,3,-4 [2]=0.5,2 -> [2,2]=-0.5,-4,3,-8 <- [2,2]=0.5,2,1,2 [2]=-1,-6;"
                 "[2,3] [2] ! expected 1 or 3 slopes"},
    {.name = "elu",
     .group = "elu",
     .rounding = relative,
     .function = [](Call& c) -> Results { return elu(c.take(0), c.real("alpha")); },
     .samples = "[2,3] alpha=1; [] alpha=2; [3,131] alpha=0.5",
     .examples =
         "[3]=-1,2,-inf alpha=2 -> [3]=-1.264241118,2,-2; [2]=-1,99 alpha=1 <- [2]=0.3678794412,1"},
    {.name = "gelu",
     .group = "gelu",
     .gradient_group = "ad_gelu",
     .rounding = average,
     .function = [](Call& c) -> Results { return gelu(c.take(0)); },
     .samples = kAnyShape,
     .more_samples = "[70001]:-6..6",
     .examples = "[4]=-1,0,1,2 -> [4]=-0.1586552539,0,0.8413447461,1.954499736; [2]=2,0 <- "
                 "[2]=1.0852318,0.5;"
                 "[2]=-inf,inf -> [2]=0,inf"},
    {.name = "sigmoid",
     .group = "sigmoid",
     .rounding = relative,
     .function = [](Call& c) -> Results { return sigmoid(c.take(0)); },
     .samples = kAnyShape,
     .more_samples = "[2100]:-80..80",
     .examples = "[4]=0,1,3.4028234e38,-3.4028234e38 -> [4]=0.5,0.7310585786,1,0;"
                 "[3]=1,-90,90 <- [3]=0.1966119332,0,0"},
    {.name = "silu",
     .group = "silu",
     .rounding = relative,
     .function = [](Call& c) -> Results { return silu(c.take(0)); },
     .samples = kAnyShape,
     .examples = "[3]=-1,0,1 -> [3]=-0.2689414214,0,0.7310585786; [2]=1,-200 <- [2]=0.9276705119,0;"
                 "[2]=-inf,inf -> [2]=0,inf"},
    {.name = "softplus",
     .group = "softplus",
     .rounding = relative,
     .function = [](Call& c) -> Results {
       return softplus(c[0], c.real("beta", 1), c.real("threshold", 20));
     },
     .samples = kAnyShape,
     .more_samples = "[3,37] beta=2 threshold=1.5",
     .examples =
         "[4]=0,1,1000,-1000 -> [4]=0.6931471806,1.313261688,1000,0 <- [4]=0.5,0.7310585786,1,0"},
    {.name = "softmax",
     .group = "softmax",
     .gradient_group = "ad_softmax",
     .rounding = relative,
     .function = [](Call& c) -> Results { return softmax(c[0], c.integer("axis")); },
     .samples = kLines,
     .examples =
         "[3]=1,2,3 -> [3]=0.09003057317,0.2447284711,0.6652409558; [2]=1000,1000 -> [2]=0.5;"
         "[3,2]=0,-inf,-inf,-inf,1,inf axis=1 -> [3,2]=1,0,nan,nan,nan,nan; [2,3] axis=2 ! axis 2",
     .length = along_axis,
     .is_composite = true},
    {.name = "log_softmax",
     .group = "softmax",
     .gradient_group = "ad_softmax",
     .rounding = average,
     .function = [](Call& c) -> Results { return log_softmax(c[0], c.integer("axis")); },
     .samples = kLines,
     .examples = "[3]=1,2,3 -> [3]=-2.407605964,-1.407605964,-0.407605964; [2]=0,1000 -> "
                 "[2]=-1000,0 <- [2]=1,-1",
     .length = along_axis,
     .is_composite = true},
    {.name = "quiet_softmax",
     .group = "softmax",
     .gradient_group = "ad_softmax",
     .rounding = relative,
     .function = [](Call& c) -> Results { return quiet_softmax(c[0], c.integer("axis")); },
     .samples = kLines,
     .examples = "[3]=0 -> [3]=0.25 <- [3]=0.0625; [2]=1000 -> [2]=0.5; [2]=-1000,-inf -> [2]=0;"
                 "[1]=1 -> [1]=0.7310585786",
     .specials = Specials::nan,
     .length = along_axis},
};

}  // namespace

Ops activation_ops() { return kOps; }

}  // namespace taper::conformance
