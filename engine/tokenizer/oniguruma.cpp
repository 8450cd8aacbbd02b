#include "engine/tokenizer/oniguruma.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <cctype>
#include <optional>
#include <vector>

#include "engine/files/faults.h"
#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

// The members of the class that \s, \w or \h stands for.
std::optional<std::string_view> shorthand_members(char letter) {
  switch (letter) {
    case 's': return R"(\t-\r\x{85}\p{Z})";  // PCRE2's own \s also has U+180E
    case 'w': return R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc}\xB2\xB3\xB9\xBC-\xBE)";  // and ²³¹¼½¾
    case 'h': return "0-9A-Fa-f";
    default: return std::nullopt;
  }
}

// Since PCRE2 10.40 a bare script name also takes in the punctuation used with it, and "sc:" does not.
std::string property_name(std::string_view name) {
  const std::string probe = fmt::format(R"(\p{{sc:{}}})", name);
  int error = 0;
  size_t offset = 0;
  pcre2_code* code =
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(probe.data()), probe.size(), 0, &error, &offset, nullptr);
  const bool is_script = code != nullptr;
  pcre2_code_free(code);
  return fmt::format("{}{}", is_script ? "sc:" : "", name);
}

class Translator {
 public:
  explicit Translator(std::string_view pattern) : pattern_(pattern), rest_(pattern) {}

  std::string translate() {
    std::string result;
    std::vector<size_t> open_groups;
    size_t atom = 0;  // where, in the result, the thing that a quantifier would repeat starts
    while (!rest_.empty()) {
      if (rest_.starts_with('{')) {
        result += take_through('}');
        // A further repetition, where PCRE2 would read a possessive one.
        if (accept("+")) result.insert(atom, "(?:").append(")+");
        continue;
      }
      atom = result.size();
      if (rest_.starts_with('(')) open_groups.push_back(atom);
      if (rest_.starts_with(')') && !open_groups.empty()) {
        atom = open_groups.back();
        open_groups.pop_back();
      }
      result += accept("[") ? character_class() : element(/*in_class=*/false);
    }
    return result;
  }

 private:
  // From after the opening bracket.
  std::string character_class() {
    const bool negated = accept("^");
    const std::string members = class_members();
    if (accept("]")) return fmt::format("[{}{}]", negated ? "^" : "", members);

    if (negated || !accept("&&[")) refuse("this form of character class");
    const bool other_negated = accept("^");
    const std::string other = class_members();
    if (!accept("]]")) refuse("this form of character class");
    return fmt::format("(?:(?{}[{}])[{}])", other_negated ? '!' : '=', other, members);
  }

  // Up to the class's closing bracket or "&&". The members of a nested class join the outer one.
  std::string class_members() {
    std::string members;
    int depth = 0;
    while (!rest_.empty() && !rest_.starts_with("&&") && (depth > 0 || !rest_.starts_with(']'))) {
      if (rest_.starts_with("[^") || rest_.starts_with("[:")) refuse("a negated or POSIX class in a class");
      if (accept("[")) {
        ++depth;
      } else if (accept("]")) {
        --depth;
      } else {
        members += element(/*in_class=*/true);
      }
    }
    return members;
  }

  // One character or escape.
  std::string element(bool in_class) {
    if (!accept("\\")) return take(first_character(rest_).size);
    if (accept("p{")) return R"(\p{)" + property();
    if (accept("P{")) return R"(\P{)" + property();
    if (accept("x{")) return R"(\x{)" + take_through('}');
    if (accept("u")) return fmt::format(R"(\x{{{}}})", take(4));
    if (!in_class && accept("b")) {
      return fmt::format("(?:(?<=[{0}])(?![{0}])|(?<![{0}])(?=[{0}]))", *shorthand_members('w'));
    }
    const std::string letter = take(1);
    const auto lower = static_cast<char>(std::tolower(static_cast<uint8_t>(letter[0])));
    const std::optional<std::string_view> members = shorthand_members(lower);
    const bool negated = lower != letter[0];
    // A negated shorthand cannot be spelled out in a class, so PCRE2's own has to serve.
    if (!members || (in_class && negated)) return "\\" + letter;
    return in_class ? std::string(*members) : fmt::format("[{}{}]", negated ? "^" : "", *members);
  }

  // From after the opening brace.
  std::string property() {
    std::string name = take_through('}');
    name.pop_back();
    return property_name(name) + '}';
  }

  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string take(size_t size) {
    if (size > rest_.size()) refuse("an unfinished construct");
    std::string taken(rest_.substr(0, size));
    rest_.remove_prefix(size);
    return taken;
  }

  std::string take_through(char last) { return take(std::min(rest_.find(last), rest_.size()) + 1); }

  [[noreturn]] void refuse(std::string_view what) const {
    throw InputError("the tokenizer's pattern {} has {}, which is not supported", excerpt(pattern_), what);
  }

  std::string_view pattern_;
  std::string_view rest_;
};

}  // namespace

std::string oniguruma_to_pcre2(std::string_view pattern) { return Translator(pattern).translate(); }

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char byte : text) {
    if (std::string_view(R"(\^$.|?*+()[]{})").find(byte) != std::string_view::npos) pattern += '\\';
    pattern += byte;
  }
  return pattern;
}

}  // namespace sluice
