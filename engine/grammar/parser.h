// Earley's parser, which says what may come next once some terminals have ended. It takes any grammar, left
// recursion and ambiguity included.
//
// It has no chart indexed by position. A row is only the calls of rules made at one place, and equal rows
// have one number, so the same situation looks the same wherever it recurs.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/grammar/list_set.h"
#include "engine/grammar/rules.h"

namespace sluice::grammar {

// A rule that is partly matched. The default one means that the whole grammar is.
struct Item {
  Symbol rule{};
  uint32_t progress = 0;  // the parts or repeats done; for any_order, the number of a tally
  uint32_t origin = 0;    // the row that called the rule

  auto operator<=>(const Item&) const = default;
};

struct Wait {
  Symbol awaited{};
  Item then{};  // what holds once that has been matched

  auto operator<=>(const Wait&) const = default;
};

// Stands among the waits for terminals if the text may end.
constexpr Wait kComplete = {.awaited = {kEmpty}};

class Parser {
 public:
  // The rules have been analysed, and outlive the parser.
  explicit Parser(Rules& rules);

  // These append the waits for terminals: at the start, and where `items` have just come to hold.
  void start(Symbol root, std::vector<Wait>& terminals);
  void resume(std::span<const Item> items, std::vector<Wait>& terminals);

 private:
  void reach(const Item& item);
  void await(Symbol part, const Item& then, bool skip_if_nullable = true);
  void close_row(std::vector<Wait>& terminals);

  // These await what may come next in the item's rule, and return whether it may end instead.
  bool expand(const Item& item);
  bool expand_any_order(const Item& item, const Rule& rule);

  std::span<const Wait> callers(const Item& item) const;
  bool is_at_end(const Item& item) const;
  Item skip_tail_calls(Item item);

  Rules* rules_;
  ListSet<Wait> rows_;          // each sorted
  ListSet<uint32_t> tallies_;   // see expand_any_order
  ListSet<Item> reached_;       // the items at this place, one to a list
  std::vector<Wait> calls_;     // the row being made
  std::vector<Wait> expected_;  // and its waits for terminals
};

}  // namespace sluice::grammar
