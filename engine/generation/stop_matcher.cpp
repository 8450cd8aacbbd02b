#include "engine/generation/stop_matcher.h"

#include <string_view>

namespace sluice {

StopMatcher::StopMatcher(std::span<const std::string> stops) : states_(1) {
  struct Cursor {
    std::string_view rest;
    size_t state = 0;
  };
  std::vector<Cursor> cursors;
  for (const std::string& stop : stops) {
    if (!stop.empty()) cursors.push_back({.rest = stop});
  }
  // All the strings grow a byte at a time, since a state is built from shorter ones.
  while (!cursors.empty()) {
    for (Cursor& cursor : cursors) {
      cursor.state = add_state(cursor.state, cursor.rest.front());
      cursor.rest.remove_prefix(1);
      if (cursor.rest.empty()) states_[cursor.state].matched = states_[cursor.state].length;
    }
    std::erase_if(cursors, [](const Cursor& cursor) { return cursor.rest.empty(); });
  }
}

size_t StopMatcher::next_state(size_t state, char byte) const {
  while (true) {
    if (const auto found = edges_.find(edge(state, byte)); found != edges_.end()) return found->second;
    if (state == 0) return 0;
    state = states_[state].fallback;
  }
}

size_t StopMatcher::add_state(size_t parent, char byte) {
  const auto [found, is_new] = edges_.try_emplace(edge(parent, byte), states_.size());
  if (is_new) {
    const size_t fallback = parent == 0 ? 0 : next_state(states_[parent].fallback, byte);
    states_.push_back(
        {.length = states_[parent].length + 1, .matched = states_[fallback].matched, .fallback = fallback});
  }
  return found->second;
}

}  // namespace sluice
