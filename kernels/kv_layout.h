// How one head's keys and values lie in one page of the cache.
//
// The head is padded with zeros and cut into blocks of 32 elements by the page's 32 tokens: the keys'
// blocks, then the values'. Attention multiplies each by a few rows of factors, summing over its depth
// and keeping its lanes apart. So a key runs down one lane, and a value lies across one depth.
//
// Before it is quantised, a head is turned by a Hadamard matrix, which spreads its outliers over all its
// elements. The matrix is its own inverse: turning queries and outputs too leaves attention the same.
#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>

#include "kernels/half.h"
#include "kernels/kv_types.h"

namespace sluice {

inline constexpr int kBlockSide = kPageTokens;

struct HalfBlock {
  Half numbers[kBlockSide][kBlockSide];  // [depth, lane]
};

// A number is its token's scale times a signed code. A word holds a lane's codes for every kBits-th depth.
template <int kBits>
struct CodedBlock {
  static constexpr int kLowestCode = -(1 << (kBits - 1));
  static constexpr int kHighestCode = -kLowestCode - 1;

  uint32_t words[kBits][kBlockSide];  // [depth % kBits, lane]
  Half scales[kPageTokens];

  int code(int depth, int lane) const {
    return static_cast<int32_t>(words[depth % kBits][lane] << (32 - kBits - shift(depth))) >> (32 - kBits);
  }

  void set_code(int depth, int lane, int code) {
    constexpr uint32_t kMask = (1 << kBits) - 1;
    uint32_t& word = words[depth % kBits][lane];
    word = (word & ~(kMask << shift(depth))) | (code & kMask) << shift(depth);
  }

  // The number furthest from zero takes the lowest code, which has no positive twin.
  static Half scale_for(float lowest, float highest) {
    return Half::from((0 - (highest > -lowest ? highest : lowest)) / -kLowestCode);
  }

 private:
  static constexpr int shift(int depth) { return depth / kBits * kBits; }
};

// Calls `body(std::type_identity<the type's block>)`.
template <typename Body>
[[gnu::always_inline]] constexpr auto with_block_of(KvType type, const Body& body) {
  if (type == KvType::q8_0) return body(std::type_identity<CodedBlock<8>>());
  if (type == KvType::q4_0) return body(std::type_identity<CodedBlock<4>>());
  return body(std::type_identity<HalfBlock>());
}

constexpr size_t block_bytes(KvType type) {
  return with_block_of(type, []<typename Block>(std::type_identity<Block>) { return sizeof(Block); });
}

struct HeadLayout {
  int head_size;
  KvTypes types;

  constexpr int blocks() const { return (head_size + kBlockSide - 1) / kBlockSide; }
  constexpr int padded_size() const { return blocks() * kBlockSide; }
  constexpr size_t key_bytes() const { return blocks() * block_bytes(types.keys); }
  constexpr size_t bytes() const { return key_bytes() + blocks() * block_bytes(types.values); }

  // How many consecutive elements are turned together: a power of two, and 1 to leave them alone.
  constexpr int key_turn() const { return turn_for(types.keys); }
  constexpr int value_turn() const { return std::min(turn_for(types.values), 2 * kBlockSide); }

 private:
  constexpr int turn_for(KvType type) const {
    return type == KvType::f16 ? 1 : padded_size() & -padded_size();
  }
};

}  // namespace sluice
