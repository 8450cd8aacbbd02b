// Builds expressions, in a form simple enough that each has finitely many derivatives.
#include "engine/grammar/regexes.h"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

namespace sluice::grammar {
namespace {

uint32_t saturated(uint64_t size) { return std::min<uint64_t>(size, kUnbounded); }

}  // namespace

Regexes::Regexes() {
  add(Kind::nothing, {});
  add(Kind::empty, {});
  any_character_ = spelled(utf8_spellings({{0, kLastCharacter}}));
  plain_character_ = spelled(plain_spellings());
}

Regex Regexes::bytes(ByteRun run) { return add(Kind::bytes, {run.first, run.last}); }

Regex Regexes::spelled(const std::vector<Spelling>& spellings) {
  std::vector<Regex> options;
  for (const Spelling& spelling : spellings) {
    Regex& option = options.emplace_back(kEmpty);
    for (const ByteRun run : std::views::reverse(spelling)) option = concatenation(bytes(run), option);
  }
  return choice(options);
}

Regex Regexes::concatenation(Regex head, Regex tail) {
  if (head == kNothing || tail == kNothing) return kNothing;
  if (head == kEmpty) return tail;
  return tail == kEmpty ? head : add(Kind::concatenation, {head, tail});
}

Regex Regexes::choice(std::span<const Regex> options) {
  if (options.size() == 1) return options[0];
  std::vector<uint32_t> node;
  node.reserve(options.size() + 1);
  for (const Regex option : options) {
    if (kind(option) == Kind::choice) {
      budget_.spend(nodes_[option].size());
      node.insert(node.end(), nodes_[option].begin() + 1, nodes_[option].end());
    } else if (option != kNothing) {
      node.push_back(option);
    }
  }
  sort_unique(node);
  if (node.size() < 2) return node.empty() ? kNothing : node[0];
  node.insert(node.begin(), static_cast<uint32_t>(Kind::choice));
  return add(node);
}

Regex Regexes::repeat(Regex body, uint32_t min, uint32_t max) {
  if (min > max || (body == kNothing && min > 0)) return kNothing;
  if (max == 0 || body == kNothing || body == kEmpty) return kEmpty;
  if (nullable(body)) min = 0;
  if (max == 1 && (min == 1 || nullable(body))) return body;
  return add(Kind::repeat, {body, min, max});
}

Regex Regexes::combine(Kind kind, Regex left, Regex right) {
  if (left == kNothing) return kNothing;
  if (kind == Kind::intersection) {
    if (right == kNothing || left == right) return right;
    return add(kind, {std::min(left, right), std::max(left, right)});
  }
  if (right == kNothing) return left;
  return left == right ? kNothing : add(kind, {left, right});
}

std::vector<Regex> Regexes::options(Regex regex) const {
  return {nodes_[regex].begin() + 1, nodes_[regex].end()};
}

Regex Regexes::add(Kind kind, std::initializer_list<uint32_t> operands) {
  std::array<uint32_t, 4> node = {static_cast<uint32_t>(kind)};
  std::ranges::copy(operands, node.begin() + 1);
  return add(std::span(node).first(1 + operands.size()));
}

Regex Regexes::add(std::span<const uint32_t> node) {
  budget_.spend(node.size());
  const Regex regex = nodes_.add(node);
  if (regex < facts_.size()) return regex;
  constexpr uint32_t kScatter = 0x9E3779B1;
  facts_.push_back(facts_of(kind(regex), node.subspan(1)));
  facts_.back().shape = kind(regex) == Kind::concatenation
                            ? facts_[node[1]].shape * kScatter + std::rotl(facts_[node[2]].shape, 7)
                        : kind(regex) == Kind::repeat ? ~node[1]
                                                      : regex;
  return regex;
}

void Regexes::Facts::take_start(const Facts& part) {
  starts |= part.starts;
  cuts |= part.cuts;
}

Regexes::Facts Regexes::facts_of(Kind kind, std::span<const uint32_t> operands) const {
  if (kind == Kind::nothing) return {.matches_something = Known::no};
  if (kind == Kind::empty) return {.nullable = true};
  if (kind == Kind::bytes) {
    Facts facts{.shortest = 1, .longest = 1};
    for (uint32_t byte = operands[0]; byte <= operands[1]; ++byte) facts.starts.add(byte);
    facts.cuts.add(operands[0]);
    if (operands[1] < 255) facts.cuts.add(operands[1] + 1);
    return facts;
  }

  // Start from the first operand's.
  Facts facts = facts_[operands[0]];
  facts.open_ended = Known::not_yet;
  ++facts.depth;
  if (kind == Kind::repeat) {
    const uint32_t min = operands[1];
    const uint32_t max = operands[2];
    facts.shortest = saturated(uint64_t{facts.shortest} * min);
    facts.longest = saturated(uint64_t{facts.longest} * max);
    facts.leading_count = max == kUnbounded ? min : max;
    facts.nullable = min == 0;
    return facts;
  }
  for (const Regex operand : operands.subspan(1)) {
    const Facts& other = facts_[operand];
    const bool outlasts = facts.tight && facts.longest > other.longest;
    facts.tight = facts.tight && other.tight;
    facts.depth = std::max<int>(facts.depth, other.depth + (kind == Kind::concatenation ? 0 : 1));
    if (kind == Kind::concatenation) {
      if (facts.nullable) facts.take_start(other);
      facts.shortest = saturated(uint64_t{facts.shortest} + other.shortest);
      facts.longest = saturated(uint64_t{facts.longest} + other.longest);
      facts.nullable = facts.nullable && other.nullable;
    } else if (kind == Kind::choice) {
      facts.take_start(other);
      facts.shortest = std::min(facts.shortest, other.shortest);
      facts.longest = std::max(facts.longest, other.longest);
      facts.leading_count = std::max(facts.leading_count, other.leading_count);
      facts.nullable = facts.nullable || other.nullable;
    } else {
      if (kind == Kind::intersection) {
        facts.shortest = std::max(facts.shortest, other.shortest);
        facts.longest = std::min(facts.longest, other.longest);
      }
      facts.cuts |= other.cuts;
      facts.leading_count = 0;
      facts.nullable = facts.nullable && other.nullable == (kind == Kind::intersection);
      facts.tight = false;
      facts.matches_something = facts.nullable || (kind == Kind::difference && outlasts) ? Known::yes
                                : facts.shortest > facts.longest                         ? Known::no
                                                                                         : Known::not_yet;
    }
  }
  return facts;
}

}  // namespace sluice::grammar
