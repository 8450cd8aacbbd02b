// Watches a text, byte by byte, for any of a list of strings: an Aho-Corasick automaton. Building it is
// linear in the list, and running it is linear in the text, however many strings there are.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace sluice {

class StopMatcher {
 public:
  explicit StopMatcher(std::span<const std::string> stops);

  void push(char byte) { state_ = next_state(state_, byte); }

  // The length of the longest stop string that the text now ends with, or 0.
  size_t matched() const { return states_[state_].matched; }

  // How many of the text's last bytes could be the start of a stop string.
  size_t undecided() const { return states_[state_].length; }

 private:
  // One for each prefix of a stop string. State 0 is the empty prefix.
  struct State {
    size_t length = 0;
    size_t matched = 0;
    size_t fallback = 0;  // the longest proper suffix that is also a state
  };

  static uint64_t edge(size_t state, char byte) { return state << 8 | static_cast<uint8_t>(byte); }
  size_t next_state(size_t state, char byte) const;
  size_t add_state(size_t parent, char byte);

  std::vector<State> states_;
  std::unordered_map<uint64_t, size_t> edges_;
  size_t state_ = 0;
};

}  // namespace sluice
