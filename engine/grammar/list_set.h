// Numbers distinct lists from 0 up, so that comparing two of them is comparing two integers. Expressions,
// the parser's rows and the automaton's states are all kept so. It is three flat arrays, and cheap to copy.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/error.h"

namespace sluice::grammar {

template <typename T>
  requires std::has_unique_object_representations_v<T>
class ListSet {
 public:
  // A new list gets the number size(). `list` must not point into the set.
  uint32_t add(std::span<const T> list) {
    const auto hash = static_cast<uint32_t>(
        std::hash<std::string_view>()({reinterpret_cast<const char*>(list.data()), list.size_bytes()}));
    Slot& slot = find(hash, [&](uint32_t id) { return std::ranges::equal((*this)[id], list); });
    if (slot.id != kFree) return slot.id;
    if (size() >= kMostLists || items_.size() * sizeof(T) > kMostBytes) {
      throw InputError("the grammar is too large: it takes too much memory");
    }
    const uint32_t id = size();
    slot = {.hash = hash, .id = id};
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(items_.size());
    if (2 * size() > slots_.size()) grow();
    return id;
  }

  // Valid until the next add.
  std::span<const T> operator[](uint32_t id) const {
    return {items_.data() + starts_[id], items_.data() + starts_[id + 1]};
  }

  uint32_t size() const { return starts_.size() - 1; }

  void clear() {
    items_.clear();
    starts_.resize(1);
    slots_.assign(kFirstSlots, {});
  }

 private:
  static constexpr uint32_t kFree = ~uint32_t{0};
  static constexpr size_t kFirstSlots = 64;
  static constexpr size_t kMostLists = 2'000'000;
  static constexpr size_t kMostBytes = size_t{64} << 20;

  struct Slot {
    uint32_t hash = 0;
    uint32_t id = kFree;
  };

  Slot& find(uint32_t hash, const auto& matches) {
    for (size_t index = hash;; ++index) {
      Slot& slot = slots_[index & (slots_.size() - 1)];
      if (slot.id == kFree || (slot.hash == hash && matches(slot.id))) return slot;
    }
  }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id != kFree) find(slot.hash, [](uint32_t /*id*/) { return false; }) = slot;
    }
  }

  std::vector<T> items_;
  std::vector<uint32_t> starts_{0};
  std::vector<Slot> slots_{kFirstSlots};  // a power of two, at most half full
};

template <typename T>
void sort_unique(std::vector<T>& list) {
  std::sort(list.begin(), list.end());
  list.erase(std::unique(list.begin(), list.end()), list.end());
}

}  // namespace sluice::grammar
