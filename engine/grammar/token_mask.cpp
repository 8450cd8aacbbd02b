#include "engine/grammar/token_mask.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace sluice {

TokenMask::TokenMask(int tokens, bool all) : words_((tokens + 63) / 64, all ? ~uint64_t{0} : 0) {
  if (tokens % 64 != 0) words_.back() >>= 64 - tokens % 64;
}

void TokenMask::set(Token token, bool allowed) {
  if (allows(token) != allowed) words_.at(token / 64) ^= uint64_t{1} << (token % 64);
}

bool TokenMask::allows(Token token) const {
  return token >= 0 && token / 64 < std::ssize(words_) && (words_[token / 64] >> (token % 64) & 1) != 0;
}

void TokenMask::apply(std::span<float> logits) const {
  constexpr float kBanned = -std::numeric_limits<float>::infinity();
  size_t first = 0;
  for (; first + 64 <= logits.size() && first / 64 < words_.size(); first += 64) {
    const uint64_t allowed = words_[first / 64];
    if (allowed == 0) {
      std::fill_n(&logits[first], 64, kBanned);
      continue;
    }
    for (uint64_t banned = ~allowed; banned != 0; banned &= banned - 1) {
      logits[first + std::countr_zero(banned)] = kBanned;
    }
  }
  for (size_t token = first; token < logits.size(); ++token) {
    if (!allows(static_cast<Token>(token))) logits[token] = kBanned;
  }
}

}  // namespace sluice
