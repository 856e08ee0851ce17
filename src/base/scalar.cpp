#include "taper/scalar.hpp"

#include <ostream>

namespace taper {

std::ostream& operator<<(std::ostream& out, const Scalar& scalar) {
  return scalar.is_integer() ? out << scalar.integer() : out << scalar.real();
}

}  // namespace taper
