// How one head's keys and values lie in one page of the cache.
//
// Both are stored so that attention is a run of the same small product: some floats times lines of
// kPageTokens halves. Keys are transposed, a line for each element of the head. Values are cut into
// strips of kPageTokens elements, each with a line for each token.
#pragma once

#include "kernels/half.h"

namespace sluice {

// A page holds every layer's keys and values for this many consecutive positions of a sequence.
inline constexpr int kPageTokens = 32;

// Offsets and sizes are in halves.
struct HeadLayout {
  int head_size;

  constexpr int strips() const { return (head_size + kPageTokens - 1) / kPageTokens; }
  constexpr int size() const { return strip(strips()); }
  constexpr int strip(int index) const { return (head_size + index * kPageTokens) * kPageTokens; }

  static constexpr int key(int token, int element) { return element * kPageTokens + token; }
  constexpr int value(int token, int element) const {
    return strip(element / kPageTokens) + token * kPageTokens + element % kPageTokens;
  }
};

}  // namespace sluice
