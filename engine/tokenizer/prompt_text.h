// Text that remembers who wrote each part of it, so that a user cannot forge a control token.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace sluice {

struct ByteRange {
  size_t begin = 0;
  size_t end = 0;

  bool operator==(const ByteRange&) const = default;
};

struct PromptText {
  std::string text;
  // The parts that came from users and tools, in order and not overlapping. A special token's
  // spelling that overlaps one is ordinary text.
  std::vector<ByteRange> untrusted;
};

}  // namespace sluice
