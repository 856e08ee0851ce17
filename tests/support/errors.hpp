#pragma once

#include <gtest/gtest.h>

#include <string>
#include <string_view>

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

/// Whether `action` throws a taper::Error of one line that holds `cause`.
template <class Action>
::testing::AssertionResult throws_with(std::string_view cause, const Action& action) {
  const std::string message = error_of(action);
  if (message != "no error" && message.find(cause) != std::string::npos &&
      message.find('\n') == std::string::npos) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "expected '" << cause << "', got: " << message;
}

}  // namespace taper::test
