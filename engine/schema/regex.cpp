#include "engine/schema/regex.h"

#include <functional>
#include <optional>

#include "engine/error.h"
#include "engine/schema/regex_scanner.h"

namespace sluice::schema {
namespace {

constexpr int kDeepestGroup = 64;
constexpr size_t kLongestPattern = 16384;

// The ends of a string that the rest of a pattern accepts. Anchors and look-aheads are conditions on these.
struct Rest {
  Symbol later;     // once a character has been read
  Symbol at_start;  // before that
};

// A part of a pattern: plain text to match, or else what it makes of the rest that follows it.
struct Piece {
  Symbol text{};
  std::function<Rest(Rest)> assertion{};
};

class Parser {
 public:
  Parser(const Strings& strings, std::string_view pattern)
      : strings_(strings), builder_(strings.builder()), scanner_(pattern) {}

  Symbol search() {
    const Piece pattern = alternatives(0);
    if (!scanner_.at_end()) throw InputError("a ) closes no group");
    const Rest found = prepend(pattern, anything());
    const Symbol skipping = builder_.sequence({strings_.plain(), found.later});
    if (found.at_start == found.later) return skipping;
    return builder_.choice(
        {found.at_start, builder_.sequence({strings_.one_of({{0, kLastCharacter}}), skipping})});
  }

 private:
  Rest anything() const { return {strings_.plain(), strings_.plain()}; }
  Symbol only_empty(Symbol ends) { return builder_.matches(ends, "") ? builder_.literal("") : Symbol(); }

  Rest prepend(const Piece& piece, Rest rest) {
    if (piece.assertion) return piece.assertion(rest);
    const Symbol joined = builder_.sequence({piece.text, rest.later});
    if (rest.at_start == rest.later || !builder_.matches(piece.text, "")) return {joined, joined};
    const Symbol something = builder_.difference(piece.text, builder_.literal(""));
    return {joined, builder_.choice({builder_.sequence({something, rest.later}), rest.at_start})};
  }

  // Nothing if any piece is an assertion.
  static std::optional<std::vector<Symbol>> texts(const std::vector<Piece>& pieces) {
    std::vector<Symbol> symbols;
    for (const Piece& piece : pieces) {
      if (piece.assertion) return std::nullopt;
      symbols.push_back(piece.text);
    }
    return symbols;
  }

  Piece either(std::vector<Piece> options) {
    if (const auto symbols = texts(options)) return {builder_.choice(*symbols)};
    return {.assertion = [this, options = std::move(options)](Rest rest) {
      std::vector<Symbol> later;
      std::vector<Symbol> at_start;
      for (const Piece& option : options) {
        const Rest one = prepend(option, rest);
        later.push_back(one.later);
        at_start.push_back(one.at_start);
      }
      return Rest{builder_.choice(later), builder_.choice(at_start)};
    }};
  }

  Piece alternatives(int depth) {
    if (depth > kDeepestGroup) throw InputError("its groups are nested more than {} deep", kDeepestGroup);
    std::vector<Piece> options = {sequence(depth)};
    while (scanner_.skip("|")) options.push_back(sequence(depth));
    return either(std::move(options));
  }

  Piece sequence(int depth) {
    std::vector<Piece> parts;
    while (!scanner_.at_end() && !scanner_.sees("|") && !scanner_.sees(")")) parts.push_back(repeated(depth));
    if (const auto symbols = texts(parts)) return {builder_.sequence(*symbols)};
    return {.assertion = [this, parts = std::move(parts)](Rest rest) {
      for (size_t i = parts.size(); i-- > 0;) rest = prepend(parts[i], rest);
      return rest;
    }};
  }

  Piece repeated(int depth) {
    Piece piece = atom(depth);
    const std::optional<Repeats> count = scanner_.quantifier();
    if (!count) return piece;
    if (!piece.assertion) return {builder_.repeat(piece.text, count->min, count->max)};
    if (count->max != 1) throw InputError("it repeats an anchor or a look-ahead");
    return count->min == 1 ? piece : either({std::move(piece), {builder_.literal("")}});
  }

  Piece atom(int depth) {
    if (scanner_.skip("(")) return group(depth + 1);
    if (scanner_.skip("^")) return {.assertion = [](Rest rest) { return Rest{Symbol(), rest.at_start}; }};
    if (!scanner_.skip("$")) return {strings_.one_of(scanner_.characters())};
    return {
        .assertion = [this](Rest rest) { return Rest{only_empty(rest.later), only_empty(rest.at_start)}; }};
  }

  Piece group(int depth) {
    const GroupKind kind = scanner_.group_kind();
    Piece inner = alternatives(depth);
    if (!scanner_.skip(")")) throw InputError("a group is not closed");
    if (kind == GroupKind::plain) return inner;
    const auto filter = kind == GroupKind::look_ahead ? &Strings::intersect : &Strings::subtract;
    return {.assertion = [this, filter, ahead = prepend(inner, anything())](Rest rest) {
      return Rest{(strings_.*filter)(rest.later, ahead.later),
                  (strings_.*filter)(rest.at_start, ahead.at_start)};
    }};
  }

  const Strings& strings_;
  GrammarBuilder& builder_;
  RegexScanner scanner_;
};

}  // namespace

Symbol strings_matching(const Strings& strings, std::string_view pattern) {
  if (pattern.size() > kLongestPattern) throw InputError("it is longer than {} bytes", kLongestPattern);
  return Parser(strings, pattern).search();
}

}  // namespace sluice::schema
