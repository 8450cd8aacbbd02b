// Regular expressions over bytes, with counts, intersection and difference, matched by Brzozowski's
// derivatives: the derivative by a byte is the expression for what may follow that byte.
//
// Equal expressions have one number. Every expression that is handed out matches some text, unless it is
// kNothing; so a prefix can be completed exactly if its derivative is not kNothing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "engine/grammar/budget.h"
#include "engine/grammar/bytes.h"
#include "engine/grammar/list_set.h"

namespace sluice::grammar {

using Regex = uint32_t;

constexpr Regex kNothing = 0;
constexpr Regex kEmpty = 1;  // matches the empty text

class Regexes {
 public:
  Regexes();

  Regex bytes(ByteRun run);
  Regex any_character() const { return any_character_; }
  Regex spelled(const std::vector<Spelling>& spellings);
  Regex concatenation(Regex head, Regex tail);
  Regex choice(std::span<const Regex> options);
  Regex repeat(Regex body, uint32_t min, uint32_t max);
  Regex intersection(Regex left, Regex right) { return checked(combine(Kind::intersection, left, right)); }
  Regex difference(Regex left, Regex right) { return checked(combine(Kind::difference, left, right)); }

  bool nullable(Regex regex) const { return facts_[regex].nullable; }
  int depth(Regex regex) const { return facts_[regex].depth; }  // of the recursion that it takes
  // The bytes whose derivative may differ from that of the byte before.
  const ByteSet& cuts(Regex regex) const { return facts_[regex].cuts; }

  Regex derivative(Regex regex, uint8_t byte);

  // True only if it can start with any plain text. It looks at the form alone, and so misses some.
  bool is_open_ended(Regex regex);
  // One that is the same for the next `horizon` bytes, without a leading count that is too large to matter.
  Regex within(Regex regex, uint32_t horizon);

  Budget& budget() { return budget_; }
  // Frees what can be computed again, if that has grown large.
  void trim_cache();

 private:
  enum class Kind : uint8_t {
    nothing,
    empty,
    bytes,
    concatenation,
    choice,
    repeat,
    intersection,
    difference
  };
  enum class Known : uint8_t { not_yet, yes, no };

  struct Facts {
    ByteSet starts{};  // holds every byte that it can start with
    ByteSet cuts{};
    uint32_t shortest = 0;  // bounds on a match, in bytes
    uint32_t longest = 0;
    uint32_t leading_count = 0;  // the largest that `within` could drop
    uint32_t shape = 0;          // a hash, the same for expressions that `covers` can compare
    uint16_t depth = 0;
    bool nullable = false;
    bool tight = true;  // the bounds are reached, as there is no intersection or difference inside
    Known matches_something = Known::yes;
    Known open_ended = Known::not_yet;

    void take_start(const Facts& part);
  };

  // A node is its kind and then: two bytes; head and tail; the options; body, min and max; or left and right.
  Kind kind(Regex regex) const { return static_cast<Kind>(nodes_[regex][0]); }
  uint32_t operand(Regex regex, int index) const { return nodes_[regex][1 + index]; }
  std::vector<Regex> options(Regex regex) const;

  Regex add(std::span<const uint32_t> node);
  Regex add(Kind kind, std::initializer_list<uint32_t> operands);
  Facts facts_of(Kind kind, std::span<const uint32_t> operands) const;

  // These two give an intersection or difference that may match nothing; `checked` finds out.
  Regex combine(Kind kind, Regex left, Regex right);
  Regex unchecked_derivative(Regex regex, uint8_t byte);
  Regex checked(Regex regex);
  void search_for_match(Regex start);

  Regex derive(Regex regex, uint8_t byte);
  Regex widest_of(std::span<const Regex> ways);
  bool covers(Regex wide, Regex narrow);
  bool find_open_ended(Regex regex);

  Budget budget_{Budget::kToBuild};
  ListSet<uint32_t> nodes_;
  std::vector<Facts> facts_;        // by expression
  ListSet<uint32_t> derived_;       // pairs of an expression and a byte
  std::vector<Regex> derivatives_;  // by pair
  Regex any_character_ = kNothing;
  Regex plain_character_ = kNothing;
};

}  // namespace sluice::grammar
