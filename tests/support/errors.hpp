#pragma once

#include <string>

#include "taper/error.hpp"

namespace taper::test {

/// The message of the taper::Error that `action` throws, or "no error".
template <class Action>
std::string error_of(const Action& action) {
  try {
    static_cast<void>(action());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace taper::test
