#pragma once

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

// NVIDIA's libraries are loaded at run time, so that the module loads on a machine without them.
namespace taper::cuda {

/// Finds a function in a shared library, or throws the reason why it cannot.
using Loader = void* (*)(const std::string& library, const char* symbol);

/// The base of a table of functions.
struct Library {
  Loader loader;
  std::string file;
};

/// Owns one of the libraries' handles, which are all pointers.
template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, std::function<void(Handle)>>;

}  // namespace taper::cuda

#define TAPER_CUDA_QUOTE(text) #text
/// A member of a table. The name is expanded first, since headers map many to a later version.
// NOLINTBEGIN(bugprone-macro-parentheses): `member` is declared, not evaluated
#define TAPER_CUDA_FUNCTION(member, name)     \
  std::add_pointer_t<decltype(name)> member = \
      reinterpret_cast<std::add_pointer_t<decltype(name)>>(loader(file, TAPER_CUDA_QUOTE(name)))
// NOLINTEND(bugprone-macro-parentheses)
