#include "taper/compile.hpp"

#include "runtime/fusion/trace.hpp"

namespace taper {

void detail::run_fused(const std::function<void()>& body) {
  fusion::Trace trace(fusion::Trace::Leftovers::compute);
  body();
  trace.finish();
}

}  // namespace taper
