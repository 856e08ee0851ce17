#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "taper/backend/expr.hpp"

// Several f32 ops in one loop. A store would take longer than most of them do, so the running value
// stays in registers. Each op gives the same bits as its MapLoop.
namespace taper::kernels {

struct GatePieces;

/// One step on the running value.
struct Link {
  const void* code = nullptr;
  const GatePieces* pieces = nullptr;
  int place = 0;  ///< Numbers the array that it reads or writes.
};

/// What a binary op takes besides the running value.
struct OtherOperand {
  int place = 0;
  bool is_constant = false;  ///< Only its first element is read.
  bool comes_first = false;
};

bool can_link(backend::MapOp op);
/// MapOp::input replaces the running value with the other operand.
Link make_link(backend::MapOp op, const OtherOperand& other);
Link make_store(int place);
/// A store that goes past the caches, for a result too large to stay in them. Other threads see it
/// only after finish_distant_stores().
Link make_distant_store(int place);
void finish_distant_stores();

/// Whether the op is a long one. Its link then prefetches the array at its place as it goes.
constexpr bool link_prefetches(backend::MapOp op) {
  return op >= backend::MapOp::exp && op <= backend::MapOp::gelu_slope;
}

/// Runs links on `count` elements. The first is an input, and the last a store.
using ChainLoop = void (*)(std::span<const Link> links, std::byte* const* places,
                           std::int64_t count);

ChainLoop chain_loop();

}  // namespace taper::kernels
