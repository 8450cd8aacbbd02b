// Looks ahead in expressions: by one byte, to any match at all, and over a token's length.
#include <algorithm>
#include <array>
#include <queue>
#include <tuple>
#include <unordered_map>

#include "engine/grammar/regexes.h"

namespace sluice::grammar {
namespace {

constexpr Regex kNotDerived = ~Regex{0};
constexpr size_t kMostCachedDerivatives = 500'000;

uint32_t one_less(uint32_t count) { return count == 0 || count == kUnbounded ? count : count - 1; }

}  // namespace

Regex Regexes::derivative(Regex regex, uint8_t byte) {
  if (!facts_[regex].starts.has(byte)) return kNothing;
  if (kind(regex) == Kind::bytes) return kEmpty;
  if (kind(regex) == Kind::concatenation && kind(operand(regex, 0)) == Kind::bytes) return operand(regex, 1);

  budget_.spend(1);
  const uint32_t pair = derived_.add(std::array<uint32_t, 2>{regex, uint32_t(cuts(regex).up_to(byte))});
  derivatives_.resize(derived_.size(), kNotDerived);
  if (derivatives_[pair] == kNotDerived) {
    const Regex result = derive(regex, byte);
    derivatives_[pair] = result;
  }
  return derivatives_[pair];
}

Regex Regexes::derive(Regex regex, uint8_t byte) {
  std::vector<Regex> ways;
  switch (kind(regex)) {
    case Kind::concatenation:
      // A loop, since a tail may be long.
      for (; kind(regex) == Kind::concatenation; regex = operand(regex, 1)) {
        budget_.spend(1);
        const Regex head = operand(regex, 0);
        const Regex way = concatenation(derivative(head, byte), operand(regex, 1));
        if (!nullable(head) && ways.empty()) return way;
        if (way != kNothing) ways.push_back(way);
        if (!nullable(head)) return widest_of(ways);
      }
      ways.push_back(derivative(regex, byte));
      return widest_of(ways);
    case Kind::choice:
      ways = options(regex);
      budget_.spend(ways.size() / 4);
      for (Regex& way : ways) way = derivative(way, byte);
      return widest_of(ways);
    case Kind::repeat: {
      const Regex body = operand(regex, 0);
      const Regex rest = repeat(body, one_less(operand(regex, 1)), one_less(operand(regex, 2)));
      return concatenation(derivative(body, byte), rest);
    }
    default: return checked(unchecked_derivative(regex, byte));
  }
}

// Their choice, less the ways that only have tighter counts than another. Otherwise a count within a count,
// as in (.{1,200} "\n"?){1,50}, would keep a way for each pair of counts.
Regex Regexes::widest_of(std::span<const Regex> ways) {
  const Regex all = choice(ways);
  if (kind(all) != Kind::choice) return all;
  std::vector<Regex> candidates = options(all);
  const auto shape = [&](Regex regex) { return facts_[regex].shape; };
  std::ranges::sort(candidates, {}, shape);
  std::vector<Regex> kept;
  for (const Regex way : candidates) {
    const auto covers_way = [&](Regex other) { return other != way && covers(other, way); };
    if (std::ranges::none_of(std::ranges::equal_range(candidates, shape(way), {}, shape), covers_way)) {
      kept.push_back(way);
    }
  }
  return kept.size() == candidates.size() ? all : choice(kept);
}

bool Regexes::covers(Regex wide, Regex narrow) {
  const auto both_are = [&](Kind wanted) { return kind(wide) == wanted && kind(narrow) == wanted; };
  for (; wide != narrow && both_are(Kind::concatenation);
       wide = operand(wide, 1), narrow = operand(narrow, 1)) {
    if (!covers(operand(wide, 0), operand(narrow, 0))) return false;
  }
  budget_.spend(1);
  return wide == narrow || (both_are(Kind::repeat) && operand(wide, 0) == operand(narrow, 0) &&
                            operand(wide, 1) <= operand(narrow, 1) && operand(wide, 2) >= operand(narrow, 2));
}

Regex Regexes::unchecked_derivative(Regex regex, uint8_t byte) {
  const Regex left = derivative(operand(regex, 0), byte);
  return left == kNothing ? kNothing : combine(kind(regex), left, derivative(operand(regex, 1), byte));
}

Regex Regexes::checked(Regex regex) {
  if (facts_[regex].matches_something == Known::not_yet) search_for_match(regex);
  return facts_[regex].matches_something == Known::yes ? regex : kNothing;
}

// An A* search through the derivatives, for one that is known to match something. It settles the path to that
// one or, if there is none, all that it met.
void Regexes::search_for_match(Regex start) {
  using Visit = std::tuple<uint64_t, uint32_t, Regex>;  // the least bytes in all, and of those, still to come
  std::priority_queue<Visit, std::vector<Visit>, std::greater<>> visits;
  std::unordered_map<Regex, Regex> parents = {{start, kNothing}};
  visits.emplace(0, 0, start);
  while (!visits.empty()) {
    const auto [in_all, to_come, regex] = visits.top();
    visits.pop();
    for (int byte = 0; byte < 256; byte = cuts(regex).after(byte)) {
      budget_.spend(1);
      const Regex next = unchecked_derivative(regex, byte);
      const Facts& facts = facts_[next];
      if (facts.matches_something == Known::yes) {
        for (Regex on_path = regex; on_path != kNothing; on_path = parents[on_path]) {
          facts_[on_path].matches_something = Known::yes;
        }
        return;
      }
      if (facts.matches_something == Known::not_yet && parents.try_emplace(next, regex).second) {
        visits.emplace(in_all - to_come + 1 + facts.shortest, facts.shortest, next);
      }
    }
  }
  for (const auto& [regex, parent] : parents) facts_[regex].matches_something = Known::no;
}

bool Regexes::is_open_ended(Regex regex) {
  if (facts_[regex].open_ended == Known::not_yet) {
    const bool found = facts_[regex].longest == kUnbounded && find_open_ended(regex);
    facts_[regex].open_ended = found ? Known::yes : Known::no;
  }
  return facts_[regex].open_ended == Known::yes;
}

bool Regexes::find_open_ended(Regex regex) {
  const Regex first = operand(regex, 0);
  switch (kind(regex)) {
    case Kind::concatenation: return is_open_ended(first);
    case Kind::choice:
      return std::ranges::any_of(options(regex), [&](Regex option) { return is_open_ended(option); });
    case Kind::repeat:
      return is_open_ended(first) ||
             (operand(regex, 2) == kUnbounded && difference(plain_character_, first) == kNothing);
    case Kind::difference: return facts_[operand(regex, 1)].longest < kUnbounded && is_open_ended(first);
    default: return false;
  }
}

Regex Regexes::within(Regex regex, uint32_t horizon) {
  if (facts_[regex].leading_count <= horizon) return regex;
  const Regex first = operand(regex, 0);
  if (kind(regex) == Kind::repeat) return repeat(first, std::min(operand(regex, 1), horizon + 1), kUnbounded);
  if (kind(regex) == Kind::concatenation) return concatenation(within(first, horizon), operand(regex, 1));
  std::vector<Regex> near = options(regex);
  for (Regex& option : near) option = within(option, horizon);
  return choice(near);
}

void Regexes::trim_cache() {
  if (derivatives_.size() < kMostCachedDerivatives) return;
  derived_.clear();
  derivatives_.clear();
}

}  // namespace sluice::grammar
