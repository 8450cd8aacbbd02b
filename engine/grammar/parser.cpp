#include "engine/grammar/parser.h"

#include <algorithm>

namespace sluice::grammar {
namespace {

// As an origin: the row that holds the item, which has no number while it is being made.
constexpr uint32_t kThisRow = ~uint32_t{0};

Item seen_from_outside(Item item, uint32_t row) {
  if (item.origin == kThisRow) item.origin = row;
  return item;
}

// Where there is no upper bound, counts from `enough` on are all alike.
uint32_t one_more(uint32_t count, uint32_t enough, uint32_t max) {
  return max == kUnbounded && count >= enough ? count : count + 1;
}

}  // namespace

Parser::Parser(Rules& rules) : rules_(&rules) { tallies_.add({}); }

void Parser::start(Symbol root, std::vector<Wait>& terminals) {
  await(root, {});
  close_row(terminals);
}

void Parser::resume(std::span<const Item> items, std::vector<Wait>& terminals) {
  for (const Item& item : items) reach(item);
  close_row(terminals);
}

void Parser::reach(const Item& item) {
  rules_->regexes.budget().spend(2);
  reached_.add({&item, 1});
}

void Parser::await(Symbol part, const Item& then, bool skip_if_nullable) {
  rules_->regexes.budget().spend(2);
  if (!rules_->productive(part)) return;
  if (skip_if_nullable && rules_->nullable(part)) reach(then);
  if (is_regex(part) || rules_->is_token(part)) {
    if (part.id != kEmpty) expected_.push_back({part, then});
  } else {
    calls_.push_back({part, skip_tail_calls(then)});
    reach({.rule = part, .origin = kThisRow});
  }
}

void Parser::close_row(std::vector<Wait>& terminals) {
  for (uint32_t index = 0; index < reached_.size(); ++index) {  // it grows meanwhile
    const Item item = reached_[index][0];
    if (item == Item{}) {
      terminals.push_back(kComplete);
    } else if (expand(item) && item.origin != kThisRow) {  // `await` has dealt with empty matches
      for (const Wait& caller : callers(item)) reach(seen_from_outside(caller.then, item.origin));
    }
  }
  sort_unique(calls_);
  const uint32_t row = rows_.add(calls_);
  for (const auto& [terminal, then] : expected_) {
    terminals.push_back({terminal, skip_tail_calls(seen_from_outside(then, row))});
  }
  reached_.clear();
  calls_.clear();
  expected_.clear();
}

bool Parser::expand(const Item& item) {
  if (is_at_end(item)) return true;
  const Rule& rule = (*rules_)[item.rule];
  const auto at = [&](uint32_t progress) { return Item{item.rule, progress, item.origin}; };
  switch (rule.kind) {
    case Rule::Kind::sequence: await(rule.parts[item.progress], at(item.progress + 1)); return false;
    case Rule::Kind::choice:
      for (const Symbol option : rule.parts) await(option, at(1));
      return false;
    case Rule::Kind::repeat: {
      // Empty matches are not counted one by one: they make up for any that are missing.
      const uint32_t min = rules_->nullable(rule.parts[0]) ? 0 : rule.min;
      await(rule.parts[0], at(one_more(item.progress, min, rule.max)), /*skip_if_nullable=*/false);
      return item.progress >= min;
    }
    default: return expand_any_order(item, rule);
  }
}

// A tally is the count of members so far, whether a separator has come since, and a bit for each member that
// cannot come again. Nothing is offered that would leave no way to finish.
bool Parser::expand_any_order(const Item& item, const Rule& rule) {
  constexpr size_t kCount = 0;
  constexpr size_t kSeparated = 1;
  constexpr size_t kBits = 2;
  const size_t members = rule.occurs.size();
  rules_->regexes.budget().spend(members / 4);
  std::vector<uint32_t> tally(tallies_[item.progress].begin(), tallies_[item.progress].end());
  tally.resize(kBits + (members + 31) / 32);
  const auto used = [&](size_t member) { return (tally[kBits + member / 32] >> (member % 32) & 1) != 0; };

  uint64_t missing = 0;
  for (size_t i = 0; i < members; ++i) missing += rule.occurs[i] == Occurs::once && !used(i) ? 1 : 0;
  const bool has_room = tally[kCount] + missing < rule.max;
  const bool after_member = tally[kCount] > 0 && tally[kSeparated] == 0;

  std::vector<uint32_t> next;
  for (size_t i = 0; i < members; ++i) {
    if (used(i) || !rules_->productive(rule.parts[i]) || (rule.occurs[i] != Occurs::once && !has_room))
      continue;
    // Without a separator there is just one member, which must then be the one that is required.
    if (rule.occurs[i] != Occurs::once && missing > 0 && !rules_->productive(rule.parts.back())) continue;
    next = tally;
    next[kSeparated] = after_member ? 1 : 0;
    if (!after_member) {
      next[kCount] = one_more(tally[kCount], std::max(rule.min, 1U), rule.max);
      if (rule.occurs[i] != Occurs::any_number) next[kBits + i / 32] |= 1U << (i % 32);
    }
    rules_->regexes.budget().spend(next.size() / 4);
    await(after_member ? rule.parts.back() : rule.parts[i], {item.rule, tallies_.add(next), item.origin});
    if (after_member) break;
  }
  return tally[kSeparated] == 0 && missing == 0 && tally[kCount] >= rule.min;
}

std::span<const Wait> Parser::callers(const Item& item) const {
  return std::ranges::equal_range(rows_[item.origin], item.rule, {}, &Wait::awaited);
}

bool Parser::is_at_end(const Item& item) const {
  const Rule& rule = (*rules_)[item.rule];
  switch (rule.kind) {
    case Rule::Kind::sequence: return item.progress == rule.parts.size();
    case Rule::Kind::choice: return item.progress == 1;
    case Rule::Kind::repeat: return item.progress == rule.max;
    default: return false;
  }
}

// A rule with nothing left but to return to its one caller is that caller (Leo's optimisation). So right
// recursion takes constant time and space for each level.
Item Parser::skip_tail_calls(Item item) {
  while (item != Item{} && item.origin != kThisRow && is_at_end(item)) {
    rules_->regexes.budget().spend(1);
    const std::span<const Wait> waits = callers(item);
    if (waits.size() != 1) break;
    item = seen_from_outside(waits[0].then, item.origin);
  }
  return item;
}

}  // namespace sluice::grammar
