#include "conformance/op.hpp"
#include "taper/taper.hpp"

namespace taper::conformance {
namespace {

using enum Rounding;

constexpr std::string_view kLineWindows =
    "[2,3,7] kernel=2; [2,9] kernel=3 stride=2 padding=1 dilation=2; [1,2,6] kernel=3 stride=2 "
    "ceil=1";
constexpr std::string_view kPlaneWindows =
    "[2,3,4,5] kernel=2; [2,6,7] kernel=3,2 stride=2,1 padding=1 dilation=1,2;"
    "[1,2,5,6] kernel=2,3 stride=2 padding=1 ceil=1; [2,3,19,70] kernel=3 stride=2 padding=1";
constexpr std::string_view kLineSizes = "[2,3,7] size=3; [2,3] size=5; [1,2,6] size=2";
constexpr std::string_view kPlaneSizes = "[2,3,5,7] size=3,4; [2,2,3] size=3,5; [2,3,8,37] size=1";

std::optional<std::int64_t> line_stride(const Call& c) {
  return c.has("stride") ? std::optional<std::int64_t>(c.integer("stride")) : std::nullopt;
}

std::optional<Size2d> plane_stride(const Call& c) {
  return c.has("stride") ? std::optional(c.pair("stride")) : std::nullopt;
}

MaxPool1dOptions over_line(const Call& c) {
  return {c.integer("kernel"), line_stride(c), c.integer("padding"), c.integer("dilation", 1),
          c.flag("ceil")};
}

MaxPool2dOptions over_plane(const Call& c) {
  return {c.pair("kernel"), plane_stride(c), c.pair("padding"), c.pair("dilation", 1),
          c.flag("ceil")};
}

Tensor resized(const Call& c, InterpolateMode mode) {
  return interpolate(c[0], {c.axes("size"), c.reals("scale"), mode, c.flag("align")});
}

constexpr Op kOps[] = {
    {.name = "max_pool1d",
     .group = "module_max_pool1d",
     .gradient_group = "ad_max_pool1d",
     .function = [](Call& c) -> Results { return max_pool1d(c[0], over_line(c)); },
     .samples = kLineWindows,
     .examples = "[1,5]=1,2,3,4,5 kernel=2 padding=1 ceil=1 -> [1,3]=1,3,5;"
                 "[1,3]=-3,-1,-2 kernel=2 stride=1 padding=1 -> [1,4]=-3,-1,-1,-2;"
                 "[1,4]=1,5,5,2 kernel=2 stride=1 <- [1,4]=0,2,1,0; [1,4] kernel=2 padding=2 ! "
                 "more than half;"
                 "[1,2] kernel=3 ! does not fit; [1,2] kernel=0 ! kernel size",
     .is_composite = true},
    {.name = "max_pool1d_with_indices",
     .group = "module_max_pool1d",
     .gradient_group = "ad_max_pool1d",
     .function = [](Call& c) -> Results { return max_pool1d_with_indices(c[0], over_line(c)); },
     .samples = kLineWindows,
     .examples = "[1,6]=4,4,nan,9,-inf,-inf kernel=2 -> [1,3]=4,nan,-inf i32[1,3]=0,2,4",
     .is_composite = true},
    {.name = "max_pool2d",
     .group = "module_max_pool2d",
     .gradient_group = "ad_max_pool2d",
     .function = [](Call& c) -> Results { return max_pool2d(c[0], over_plane(c)); },
     .samples = kPlaneWindows,
     .examples = "[1,2,3]=1,9,2,4,3,nan kernel=2 stride=1 -> [1,1,2]=9,nan; [1,2,2]=1,9,2,4 "
                 "kernel=2 <- [1,2,2]=0,1,0,0",
     .is_composite = true},
    {.name = "max_pool2d_with_indices",
     .group = "module_max_pool2d",
     .gradient_group = "ad_max_pool2d",
     .function = [](Call& c) -> Results { return max_pool2d_with_indices(c[0], over_plane(c)); },
     .samples = kPlaneWindows,
     .examples = "[1,2,3]=1,2,3,7,5,6 kernel=2 stride=1 -> [1,1,2]=7,6 i32[1,1,2]=3,5",
     .is_composite = true},
    {.name = "avg_pool1d",
     .group = "module_avg_pool1d",
     .gradient_group = "ad_avg_pool1d",
     .rounding = average,
     .function = [](Call& c) -> Results {
       return avg_pool1d(c[0], {c.integer("kernel"), line_stride(c), c.integer("padding"),
                                c.flag("ceil"), !c.flag("exclude_pad")});
     },
     .samples = "[2,3,7] kernel=2; [2,8] kernel=3 stride=2 padding=1 ceil=1; [1,2,6] kernel=4 "
                "stride=1 padding=2 exclude_pad=1",
     .examples = "[1,2]=2,4 kernel=2 stride=1 padding=1 -> [1,3]=1,3,2;"
                 "[1,2]=2,4 kernel=2 stride=1 padding=1 exclude_pad=1 -> [1,3]=2,3,4 <- [1,2]=1.5;"
                 "[1,3]=2,4,7 kernel=2 ceil=1 -> [1,2]=3,7"},
    {.name = "avg_pool2d",
     .group = "module_avg_pool2d",
     .gradient_group = "ad_avg_pool2d",
     .rounding = average,
     .function = [](Call& c) -> Results {
       return avg_pool2d(c[0], {c.pair("kernel"), plane_stride(c), c.pair("padding"),
                                c.flag("ceil"), !c.flag("exclude_pad")});
     },
     .samples = "[2,3,4,5] kernel=2; [2,6,7] kernel=3,2 stride=2,1 padding=1 ceil=1;"
                "[1,2,5,6] kernel=3 stride=2 padding=1 ceil=1 exclude_pad=1",
     .examples = "[1,2,2]=1,2,3,6 kernel=2 -> [1,1,1]=3 <- [1,2,2]=0.25; [1,1,1]=9 kernel=3 "
                 "padding=1 -> [1,1,1]=1;"
                 "[1,4,4] kernel=2 stride=0 ! stride"},
    {.name = "adaptive_avg_pool1d",
     .group = "module_adaptive_avg_pool1d",
     .gradient_group = "ad_adaptive_avg_pool1d",
     .rounding = average,
     .function = [](Call& c) -> Results { return adaptive_avg_pool1d(c[0], c.integer("size")); },
     .samples = kLineSizes,
     .examples = "[1,3]=2,4,8 size=2 -> [1,2]=3,6 <- [1,3]=0.5,1,0.5; [1,2]=2,4 size=3 -> "
                 "[1,3]=2,3,4; [1,2] size=-1 ! cannot pool"},
    {.name = "adaptive_avg_pool2d",
     .group = "module_adaptive_avg_pool2d",
     .gradient_group = "ad_adaptive_avg_pool2d",
     .rounding = average,
     .function = [](Call& c) -> Results { return adaptive_avg_pool2d(c[0], c.pair("size")); },
     .samples = kPlaneSizes,
     .examples = "[1,2,3]=1,2,3,4,5,6 size=1,2 -> [1,1,2]=3,4"},
    {.name = "adaptive_max_pool1d",
     .group = "adaptive_max_pool",
     .function = [](Call& c) -> Results { return adaptive_max_pool1d(c[0], c.integer("size")); },
     .samples = kLineSizes,
     .examples = "[1,3]=5,4,8 size=2 -> [1,2]=5,8 i32[1,2]=0,2"},
    {.name = "adaptive_max_pool2d",
     .group = "adaptive_max_pool",
     .function = [](Call& c) -> Results { return adaptive_max_pool2d(c[0], c.pair("size")); },
     .samples = kPlaneSizes,
     .examples = "[1,2,3]=1,2,7,4,3,7 size=1,2 -> [1,1,2]=4,7 i32[1,1,2]=3,2"},
    {.name = "interpolate nearest",
     .group = "module_nearest_interpolate",
     .dtypes = kAny,
     .function = [](Call& c) -> Results { return resized(c, InterpolateMode::nearest); },
     .samples = "[2,3,4,5] size=7,2; [1,2,5] scale=1.5; [1,1,2,3,2] scale=2",
     .examples = "[1,1,1,3]=1,2,3 size=1,5 -> [1,1,1,5]=1,1,2,2,3 <- [1,1,1,3]=2,2,1;"
                 "[1,1,5]=1,2,3,4,5 size=2 -> [1,1,2]=1,3; [1,1,2] ! either a size; [1,1,2] size=0 "
                 "! cannot resize"},
    {.name = "interpolate linear",
     .group = "bilinear_interpolate",
     .rounding = average,
     .function = [](Call& c) -> Results { return resized(c, InterpolateMode::linear); },
     .samples = "[2,3,5] size=8; [1,2,7] size=3 align=1; [1,2,5] scale=1.5",
     .examples =
         "[1,1,2]=0,4 size=4 -> [1,1,4]=0,1,3,4; [1,1,2]=0,4 size=3 align=1 -> [1,1,3]=0,2,4",
     .specials = Specials::none},
    {.name = "interpolate bilinear",
     .group = "bilinear_interpolate",
     .rounding = average,
     .function = [](Call& c) -> Results { return resized(c, InterpolateMode::bilinear); },
     .samples = "[2,3,4,5] size=7,2; [1,2,3,4] size=5,1 align=1; [1,2,3,5] scale=2,0.75",
     .examples =
         "[1,1,2,2]=0,2,4,6 size=3 align=1 -> [1,1,3,3]=0,1,2,2,3,4,4,5,6 <- [1,1,2,2]=2.25;"
         "[1,1,2,2]=0,2,4,nan size=1 -> [1,1,1,1]=nan; [1,1,2] size=3 ! does not suit",
     .specials = Specials::none},
};

}  // namespace

Ops pooling_ops() { return kOps; }

}  // namespace taper::conformance
