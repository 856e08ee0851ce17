#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

std::int64_t inner_size(const Call& c) { return c[0].size(-1); }

std::int64_t taps_of_filter(const Call& c) {
  return c[1].size(0) == 0 ? 1 : c[1].numel() / c[1].size(0);
}

std::int64_t taps_of_transposed(const Call& c) {
  return c[1].size(1) == 0 ? 1 : c[1].numel() / c[1].size(1);
}

constexpr Op kOps[] = {
    {.name = "matmul",
     .group = "matmul",
     .gradient_group = "ad_matmul",
     .dtypes = kNumbers,
     .rounding = sum,
     .function = [](Call& c) -> Results { return matmul(c[0], c[1]); },
     .samples = "[2,3] [3,4]; [5,2,3] [5,3,4]; [2,1,2,3] [4,3,5]; [2,4,3] [3,5]; [3] [3]; [3] "
                "[2,3,4]; [4,3] [3];"
                "[1,131] [131,37]; [67,131] [131,70]; [3,33,17] [3,17,35]; [13,1100] [1100,35]",
     .examples = "[2,2]=1,2,3,4 [2,2]=5,6,7,8 -> [2,2]=19,22,43,50;"
                 "[1,2]=1,2 [2,2]=5,6,7,8 <- [1,2]=11,15 [2,2]=1,1,2,2; [2,0] [0,1] -> [2,1]=0;"
                 "[1,2]=0,1 [2,1]=inf,1 -> [1,1]=nan; f16[3000]=1 f16[3000]=1 -> f16[]=3000;"
                 "[2,3] [4,2] ! inner sizes differ; [] [1] ! needs an axis; [2,1,1] [3,1,1] ! do "
                 "not broadcast",
     .length = inner_size},
    {.name = "linear",
     .group = "linear",
     .rounding = sum,
     .function = [](Call& c) -> Results { return linear(c[0], c[1], c[2]); },
     .samples = "[2,3] [4,3] [4]; [3] [4,3]; [2,5,3] [4,3] [4]; [37,67] [35,67] [35]",
     .examples =
         "[1,2]=1,2 [2,2]=5,6,7,8 [2]=1,-1 -> [1,2]=18,22 <- [1,2]=12,14 [2,2]=1,2,1,2 [2]=1;"
         "[2,3] [4,2] ! width 2; [2,3] [4,3] [3] ! a bias",
     .length = inner_size,
     .is_composite = true},
    {.name = "conv1d",
     .group = "module_conv1d",
     .gradient_group = "ad_conv1d",
     .rounding = sum,
     .function = [](Call& c) -> Results {
       return conv1d(c[0], c[1], c[2],
                     {c.integer("stride", 1), c.integer("padding"), c.integer("dilation", 1),
                      c.integer("groups", 1)});
     },
     .samples = "[2,3,7] [4,3,2] [4] padding=1; [1,4,9] [6,2,3] [6] stride=2 padding=2 dilation=2 "
                "groups=2;"
                "[3,8] [3,1,3] groups=3; [2,9,131] [19,9,5] [19] padding=2",
     .examples = "[1,1,4]=1,2,3,4 [1,1,2]=1,-2 [1]=10 stride=2 padding=1 -> [1,1,3]=8,6,14;"
                 "[1,1,3]=1,2,3 [1,1,2]=1,-2 [1]=0 <- [1,1,3]=1,-1,-2 [1,1,2]=3,5 [1]=2;"
                 "[1,0,3] [1,0,2] [1]=7 -> [1,1,2]=7;"
                 "[1,2,4] [1,3,2] ! channels; [1,1,2] [1,1,3] ! does not fit; [1,1,4] [1,1,2] "
                 "stride=0 ! stride",
     .specials = Specials::nan,
     .length = taps_of_filter,
     .is_composite = true},
    {.name = "conv2d",
     .group = "module_conv2d",
     .gradient_group = "ad_conv2d",
     .rounding = sum,
     .function = [](Call& c) -> Results {
       return conv2d(
           c[0], c[1], c[2],
           {c.pair("stride", 1), c.pair("padding"), c.pair("dilation", 1), c.integer("groups", 1)});
     },
     .samples = "[2,3,4,5] [6,3,2,2] [6] padding=1,0;"
                "[1,4,6,7] [6,2,3,2] [6] stride=2,1 padding=1,2 dilation=1,3 groups=2;"
                "[3,5,4] [6,1,3,3] padding=1 groups=3; [2,3,3,4] [2,3,1,1] stride=2 padding=1;"
                "[2,9,13,19] [19,9,3,3] [19] padding=1; [1,3,33,35] [17,3,5,5] stride=2 padding=2;"
                "[1,32,23,25] [33,32,3,3] padding=1; [2,5,17,35] [5,1,3,3] [5] padding=1 groups=5",
     .examples =
         "[1,1,2,3]=1,2,3,4,5,6 [1,1,2,2]=1,2,3,4 [1]=1 -> [1,1,1,2]=38,48;"
         "[1,1,2,3]=1,2,3,4,5,6 [1,1,2,2]=1,2,3,4 <- [1,1,2,3]=1,3,2,3,7,4 [1,1,2,2]=3,5,9,11;"
         "[1,4,3,3] [3,2,1,1] groups=2 ! groups; [3,3] [1,1,1,1] ! expected an input",
     .specials = Specials::nan,
     .length = taps_of_filter,
     .is_composite = true},
    {.name = "conv_transpose1d",
     .group = "module_conv_transpose1d",
     .gradient_group = "ad_conv_transpose1d",
     .rounding = sum,
     .function = [](Call& c) -> Results {
       return conv_transpose1d(
           c[0], c[1], c[2],
           {c.integer("stride", 1), c.integer("padding"), c.integer("output_padding"),
            c.integer("dilation", 1), c.integer("groups", 1)});
     },
     .samples = "[2,3,5] [3,4,2] [4] stride=2;"
                "[1,4,5] [4,3,3] [6] stride=3 padding=2 output_padding=1 dilation=2 groups=2;"
                "[2,4] [2,3,2] output_padding=1 dilation=2; [2,9,131] [9,19,4] stride=2 padding=1",
     .examples = "[1,1,2]=1,2 [1,1,3]=1,2,3 stride=2 -> [1,1,5]=1,2,5,4,6;"
                 "[1,1,2]=1,2 [1,1,2]=1,2 <- [1,1,2]=3 [1,1,2]=3; [1,1,2] [1,1,2] output_padding=1 "
                 "! output_padding",
     .specials = Specials::nan,
     .length = taps_of_transposed,
     .is_composite = true},
    {.name = "conv_transpose2d",
     .group = "module_conv_transpose2d",
     .gradient_group = "ad_conv_transpose2d",
     .rounding = sum,
     .function = [](Call& c) -> Results {
       return conv_transpose2d(c[0], c[1], c[2],
                               {c.pair("stride", 1), c.pair("padding"), c.pair("output_padding"),
                                c.pair("dilation", 1), c.integer("groups", 1)});
     },
     .samples =
         "[2,3,4,5] [3,6,2,2] [6] stride=1,2;"
         "[1,4,3,4] [4,3,3,2] [6] stride=2,3 padding=1,2 output_padding=1,2 dilation=1,2 groups=2;"
         "[2,3,3] [2,1,1,1] stride=2 groups=2; [2,9,9,11] [9,17,4,4] [17] stride=2 padding=1",
     .examples = "[1,1,1,2]=1,2 [1,1,2,2]=1,2,3,4 [1]=1 -> [1,1,2,3]=2,5,5,4,11,9;"
                 "[1,1,1,2]=1,2 [1,1,2,2]=1,2,3,4 <- [1,1,1,2]=10 [1,1,2,2]=3; [1,2,3,3] [3,1,2,2] "
                 "! a weight",
     .specials = Specials::nan,
     .length = taps_of_transposed,
     .is_composite = true},
};

}  // namespace

Ops matrix_ops() { return kOps; }

}  // namespace taper::conformance
