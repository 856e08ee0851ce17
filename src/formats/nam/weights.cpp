#include "formats/nam/weights.hpp"

#include "formats/messages.hpp"
#include "formats/rearrange.hpp"

namespace taper::formats::nam {

Weights::Weights(const Json& list) : list_(list), values_(list.numbers()) {
  if (values_.shape.rank() != 1) list.refuse("must be a flat list of numbers");
}

Array Weights::take(const Shape& shape) {
  if (taken_ + shape.numel() > values_.shape[0]) {
    list_.refuse("is too short: it has ", counted(values_.shape[0], "number"),
                 ", and the config needs ", taken_ + shape.numel(), " by this point");
  }
  Layout layout = Layout::contiguous(shape);
  layout.offset = taken_;
  taken_ += shape.numel();
  return rearranged(values_, layout);
}

double Weights::take_number() { return take({}).to_vector<double>().front(); }

Conv Weights::take_conv(const ConvSettings& settings) {
  const auto& [in, out, taps, dilation, groups, bias] = settings;
  if (in.stored % groups != 0 || out.stored % groups != 0) {
    fail(counted(in.stored, "input"), " and ", counted(out.stored, "output"),
         " do not divide into ", groups, " groups");
  }
  if (groups > 1 && (in.kept != in.stored || out.kept != out.stored)) {
    fail("a convolution in groups cannot be slimmed");
  }
  const Array weight = take({out.stored, in.stored / groups, taps});
  Conv conv{{cropped(weight, {out.kept, in.kept / groups, taps})},
            {.dilation = dilation, .groups = groups}};
  if (bias) conv.weights.bias = cropped(take({out.stored}), {out.kept});
  return conv;
}

void Weights::require_all_taken() const {
  if (taken_ == values_.shape[0]) return;
  list_.refuse("is too long: it has ", counted(values_.shape[0], "number"),
               ", and the config needs ", taken_);
}

}  // namespace taper::formats::nam
