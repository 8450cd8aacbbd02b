// What every layer knows about the cache: the length of a page, and the types of the numbers in it.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace sluice {

// A page holds every layer's keys and values for this many consecutive positions of a sequence.
inline constexpr int kPageTokens = 32;

// A quantised type has a scale for each 32 elements of one head of one token.
enum class KvType : uint8_t { f16, q8_0, q4_0 };

constexpr std::string_view name_of(KvType type) {
  return std::array{"f16", "q8_0", "q4_0"}[static_cast<int>(type)];
}

struct KvTypes {
  KvType keys = KvType::f16;
  KvType values = KvType::f16;
};

}  // namespace sluice
