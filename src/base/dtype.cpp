#include "taper/dtype.hpp"

#include <ostream>

namespace taper {

std::string_view name(DType dtype) {
  constexpr std::array<std::string_view, kAllDTypes.size()> kNames = {"f32", "f64", "f16", "bf16",
                                                                      "i32", "i64", "u8",  "bool"};
  return kNames[static_cast<std::size_t>(dtype)];
}

std::ostream& operator<<(std::ostream& out, DType dtype) { return out << name(dtype); }

}  // namespace taper
