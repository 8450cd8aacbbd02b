// Random grammars, against the sets of short texts that their definitions give.
#include <deque>
#include <functional>
#include <optional>
#include <random>
#include <set>

#include "engine/grammar/automaton.h"
#include "engine/tokenizer/characters.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

constexpr size_t kLongest = 5;  // texts are of "a" and "b"
constexpr int kRules = 3;

using Texts = std::set<std::string>;
using RuleTexts = std::array<Texts, kRules>;

Texts joined(const Texts& heads, const Texts& tails) {
  Texts texts;
  for (const std::string& head : heads) {
    for (const std::string& tail : tails) {
      if (head.size() + tail.size() <= kLongest) texts.insert(head + tail);
    }
  }
  return texts;
}

Texts repeated(const Texts& part, uint32_t min, uint32_t max) {
  Texts texts;
  Texts power = {""};
  for (uint32_t count = 0; count <= max && count <= min + kLongest; ++count) {
    if (count >= min) texts.insert(power.begin(), power.end());
    power = joined(power, part);
  }
  return texts;
}

struct Orders {
  std::vector<std::pair<Texts, Occurs>> members;
  Texts separator;
  uint32_t min = 0;
  uint32_t max = 0;

  Texts after(const Texts& so_far, uint32_t count, unsigned used) const {
    Texts texts;
    bool complete = count >= min;
    for (size_t i = 0; i < members.size() && !so_far.empty(); ++i) {
      const auto& [member, occurs] = members[i];
      const bool is_used = (used >> i & 1) != 0;
      if (occurs == Occurs::once && !is_used) complete = false;
      if (count == max || (is_used && occurs != Occurs::any_number)) continue;
      texts.merge(
          after(joined(count > 0 ? joined(so_far, separator) : so_far, member), count + 1, used | 1U << i));
    }
    if (complete) texts.insert(so_far.begin(), so_far.end());
    return texts;
  }
};

// A symbol, and its short texts given those of the rules.
struct Sample {
  Symbol symbol;
  std::function<Texts(const RuleTexts&)> texts;
};

struct Maker {
  std::mt19937 random;
  GrammarBuilder builder{};
  std::array<Symbol, kRules> rules{builder.declare(), builder.declare(), builder.declare()};

  uint32_t below(uint32_t limit) { return random() % limit; }
  uint32_t upper_bound() { return below(3) == 0 ? kUnbounded : below(5); }

  Sample literal(const std::string& text) {
    return {builder.literal(text), [=](const RuleTexts&) { return Texts{text}; }};
  }

  Sample leaf(bool regular) {
    if (const uint32_t rule = below(2 * kRules); rule < kRules && !regular) {
      return {rules[rule], [=](const RuleTexts& known) { return known[rule]; }};
    }
    if (below(4) == 0)
      return {builder.characters({{'a', 'b'}}), [](const RuleTexts&) { return Texts{"a", "b"}; }};
    return literal(std::array{"", "a", "b", "a", "b", "ab", "ba"}[below(7)]);
  }

  Sample sequence(const Sample& head, const Sample& tail) {
    return {builder.sequence({head.symbol, tail.symbol}),
            [=](const RuleTexts& known) { return joined(head.texts(known), tail.texts(known)); }};
  }

  Sample any_order(int depth) {
    std::vector<Member> members;
    std::vector<Sample> samples;
    for (uint32_t count = below(4); count > 0; --count) {
      const Sample rest = sample(depth, false);
      samples.push_back(sequence(literal(below(2) == 0 ? "a" : "b"), rest));
      members.push_back({samples.back().symbol, static_cast<Occurs>(below(3))});
    }
    const Sample separator = leaf(false);
    const uint32_t min = below(3);
    const uint32_t max = upper_bound();
    return {builder.any_order(members, separator.symbol, min, max), [=](const RuleTexts& known) {
              Orders orders{{}, separator.texts(known), min, max};
              for (size_t i = 0; i < members.size(); ++i) {
                orders.members.emplace_back(samples[i].texts(known), members[i].occurs);
              }
              return orders.after({""}, 0, 0);
            }};
  }

  Sample filtered(int depth, bool keep_common) {
    const Sample left = sample(depth, true);
    const Sample right = sample(depth, true);
    return {keep_common ? builder.intersection(left.symbol, right.symbol)
                        : builder.difference(left.symbol, right.symbol),
            [=](const RuleTexts& known) {
              Texts texts = left.texts(known);
              const Texts others = right.texts(known);
              std::erase_if(texts,
                            [&](const std::string& text) { return others.contains(text) != keep_common; });
              return texts;
            }};
  }

  Sample sample(int depth, bool regular) {
    if (depth-- == 0) return leaf(regular);
    const uint32_t kind = below(regular ? 9 : 10);
    if (kind == 9) return any_order(depth);
    if (kind >= 7) return filtered(depth, kind == 7);
    const Sample first = sample(depth, regular);
    if (kind >= 5) {
      const uint32_t min = below(3);
      const uint32_t max = upper_bound();
      return {builder.repeat(first.symbol, min, max),
              [=](const RuleTexts& known) { return repeated(first.texts(known), min, max); }};
    }
    const Sample second = sample(depth, regular);
    if (kind >= 3) return sequence(first, second);
    return {builder.choice({first.symbol, second.symbol}), [=](const RuleTexts& known) {
              Texts texts = first.texts(known);
              texts.merge(second.texts(known));
              return texts;
            }};
  }
};

// Nothing if the search grows too wide to tell, as it does where the shortest completion is long.
std::optional<bool> can_complete(grammar::Automaton& automaton, grammar::State start) {
  std::set<grammar::State> seen = {start};
  for (std::deque queue = {start}; !queue.empty(); queue.pop_front()) {
    if (automaton.is_complete(queue.front())) return true;
    if (seen.size() > 2000) return std::nullopt;
    automaton.start_token();
    for (const char byte : {'a', 'b'}) {
      const grammar::State next = automaton.next(queue.front(), byte);
      if (seen.insert(next).second) queue.push_back(next);
    }
  }
  return false;
}

TEST_CASE("a random grammar matches its language, and has no dead ends") {
  const Texts all = repeated({"a", "b"}, 0, kUnbounded);
  int rich = 0;
  std::set<unsigned> undecided;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    Maker maker{std::mt19937(seed)};
    std::vector<Sample> bodies;
    for (const Symbol rule : maker.rules) {
      bodies.push_back(maker.sample(2 + static_cast<int>(seed % 2), /*regular=*/seed % 5 == 0));
      maker.builder.define(rule, bodies.back().symbol);
    }
    RuleTexts known;
    for (RuleTexts before = {Texts{"unlike"}}; before != known;) {
      before = known;
      for (int rule = 0; rule < kRules; ++rule) known[rule] = bodies[rule].texts(known);
    }
    rich += known[0].size() > 5 && known[0].size() < all.size() ? 1 : 0;

    // With "c" as a way out, so that it compiles even if the rule matches nothing.
    const Symbol root = maker.builder.choice({maker.rules[0], maker.builder.literal("c")});
    grammar::Rules rules = maker.builder.compile(root)->rules();
    grammar::Automaton automaton(rules, rules.root);
    Texts matched;
    Texts dead_ends;
    for (const std::string& text : all) {
      const grammar::State state = automaton.after_text(automaton.start(), text);
      if (automaton.is_complete(state)) matched.insert(text);
      if (text.empty() || state == grammar::kDead || undecided.contains(seed)) continue;
      const std::optional<bool> completes = can_complete(automaton, state);
      if (!completes) undecided.insert(seed);
      if (completes == false) dead_ends.insert(text);
    }
    REQUIRE(matched == known[0]);
    REQUIRE(dead_ends.empty());
  }
  CHECK(rich > 200);
  CHECK(undecided.size() < 30);
}

TEST_CASE("a class matches its characters and no other bytes") {
  std::mt19937 random(1);
  const std::vector<char32_t> edges = {0, 0x7F, 0x7FF, 0xFFF, 0xD7FF, 0xDFFF, 0xFFFF, 0x3FFFF, 0x10FFFF};
  const auto near_an_edge = [&] {
    return std::min<char32_t>((edges[random() % edges.size()] ^ random() % 128) + random() % 2, 0x10FFFF);
  };
  for (int round = 0; round < 100; ++round) {
    const std::vector<CharacterRange> ranges = {{near_an_edge(), near_an_edge()},
                                                {near_an_edge(), near_an_edge()}};
    GrammarBuilder builder;
    const Symbol inside = builder.characters(ranges);
    const Symbol outside = builder.characters_except(ranges);
    for (int probe = 0; probe < 100; ++probe) {
      const char32_t code = probe % 2 == 0 ? near_an_edge() : random() % 0x110000;
      std::string text;
      append_character(text, static_cast<int32_t>(code));
      const bool valid = code < 0xD800 || code > 0xDFFF;
      const bool held = std::ranges::any_of(
          ranges, [&](CharacterRange range) { return range.first <= code && code <= range.last; });
      REQUIRE(builder.matches(inside, text) == (valid && held));
      REQUIRE(builder.matches(outside, text) == (valid && !held));
    }
  }
  GrammarBuilder builder;
  for (const char* bad : {"\x80", "\xC0\x80", "\xE0\x9F\xBF", "\xF4\x90\x80\x80", "\xE2\x82", "\xFF"}) {
    CHECK_FALSE(builder.matches(builder.any_text(), bad));
  }
}

TEST_CASE("markers bound a text, even where they overlap themselves") {
  GrammarBuilder builder;
  const Symbol without = builder.text_without({"aba", "bb"});
  const Symbol through = builder.text_through("aba");
  for (const std::string& text : repeated({"a", "b"}, 0, kUnbounded)) {
    CAPTURE(text);
    const size_t first = text.find("aba");
    CHECK(builder.matches(without, text) ==
          (first == std::string::npos && text.find("bb") == std::string::npos));
    CHECK(builder.matches(through, text) == (first != std::string::npos && first + 3 == text.size()));
  }
}

TEST_CASE("huge counts are kept exactly") {
  GrammarBuilder builder;
  const Symbol rule = builder.declare();
  builder.define(rule, builder.literal("a"));
  for (const Symbol part : {builder.any_character(), rule}) {
    const auto grammar = builder.compile(builder.repeat(part, 99'999, 100'000));
    CHECK_FALSE(grammar->matches(std::string(99'998, 'a')));
    CHECK(grammar->matches(std::string(100'000, 'a')));
    CHECK_FALSE(grammar->matches(std::string(100'001, 'a')));
  }
}

TEST_CASE("a hundred members come in any order, once each") {
  GrammarBuilder builder;
  std::vector<std::string> names;
  std::vector<Member> members(100);
  for (Member& member : members) {
    names.push_back(std::to_string(names.size()));
    member.symbol = builder.literal(names.back());
  }
  const auto grammar = builder.compile(builder.any_order(members, builder.literal(",")));
  std::ranges::shuffle(names, std::mt19937(1));
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ",") + name;
  CHECK(grammar->matches(text));
  CHECK_FALSE(grammar->matches(text + ",70"));
  CHECK_FALSE(grammar->matches(text.substr(text.find(',') + 1)));
}

}  // namespace
}  // namespace sluice
