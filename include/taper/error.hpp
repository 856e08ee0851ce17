#pragma once

#include <stdexcept>

namespace taper {

/// What Taper throws. The message is one line that names the operation and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace taper
