#pragma once

#include <set>

#include "stream/aligned_vector.hpp"
#include "stream/arena_map.hpp"
#include "stream/program.hpp"

namespace taper::stream {

/// Turns operations into steps, with their weights in the order in which kernels read them, and
/// owns those weights. Throws if one is not finite in T.
template <class T>
class PackedWeights {
 public:
  /// These leave the step's signals and state to the caller.
  kernels::stream::Affine<T> pack(const operation::Affine& affine, const ArenaMap& map, int lanes);
  kernels::stream::Recurrent<T> pack(const operation::Recurrent& layer, int lanes);

 private:
  const T* keep(AlignedVector<T> values);

  // Equal panels are kept once; a 2-d convolution repeats its own for every feature.
  std::set<AlignedVector<T>> panels_;
  std::int64_t size_ = 0;
};

}  // namespace taper::stream
