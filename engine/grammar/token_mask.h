// A set of tokens, at a bit each.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/token.h"

namespace sluice {

class TokenMask {
 public:
  TokenMask(int tokens, bool all);

  void allow(Token token) { words_[token / 64] |= uint64_t{1} << (token % 64); }
  void set(Token token, bool allowed);
  bool allows(Token token) const;

  // Sets the logit of every other token to minus infinity. There may be more logits than tokens, or fewer.
  void apply(std::span<float> logits) const;

 private:
  std::vector<uint64_t> words_;
};

}  // namespace sluice
