// The filters that fit text to lines and columns.
#include <algorithm>
#include <array>

#include "server/jinja/access.h"
#include "server/jinja/builtins.h"
#include "server/jinja/printing.h"
#include "server/jinja/strings.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

Value center(const Value& self, Arguments& arguments) {
  return pad(to_text(self), arguments.take("width", 80).index(), Text(" "), Side::both);
}

Value indent(const Value& self, Arguments& arguments) {
  const Value width = arguments.take("width", 4);
  const Text margin = width.is<Text>() ? width.text() : repeat(Text(" "), width.index());
  const bool indent_first = arguments.take_flag("first");
  const bool indent_blank = arguments.take_flag("blank");
  std::vector<Value> lines = split_lines(Text(self.text()).append("\n"));
  for (size_t i = 0; i < lines.size(); ++i) {
    if (i == 0 ? indent_first : indent_blank || lines[i].truthy())
      lines[i] = Text(margin).append(lines[i].text());
  }
  return join(lines, Text("\n")).as_markup(self.text().is_markup());
}

Value truncate(const Value& self, Arguments& arguments) {
  const int64_t limit = arguments.take("length", 255).index();
  const bool cut_words = arguments.take_flag("killwords");
  const Text ending = arguments.take("end", Text("...")).text();
  const Value leeway = arguments.take("leeway", None{});
  const int64_t room = limit - static_cast<int64_t>(length(ending));
  if (room < 0) throw InputError("the length to truncate to is shorter than the ending");
  if (static_cast<int64_t>(length(self)) <= limit + (leeway.is<None>() ? 5 : leeway.index())) return self;
  const Text kept = get_slice(self, 0, room, None{}).text();
  return kept.slice(0, cut_words ? kNotFound : find_last(kept.view(), " ")).append(ending);
}

// Wraps one line as Python's textwrap does, but for its rule about runs of hyphens.
class Wrapper {
 public:
  struct Options {
    size_t width;
    bool break_long_words;
    bool break_on_hyphens;
  };

  Wrapper(const Text& line, Options options) : characters_(Items(line).to_vector()), options_(options) {}

  std::vector<Value> wrap() {
    std::vector<Value> lines;
    for (size_t begin = 0; begin < characters_.size();) {
      if (!lines.empty() && is_blank(begin)) begin = chunk_end(begin);
      const size_t end = line_end(begin);
      size_t visible_end = end;
      while (visible_end > begin && is_blank(visible_end - 1)) --visible_end;
      if (visible_end > begin)
        push(lines, join({characters_.begin() + begin, characters_.begin() + visible_end}, {}));
      begin = end;
    }
    return lines;
  }

 private:
  // 0 beyond either end.
  [[nodiscard]] char32_t code_at(size_t index) const {
    Budget::spend(1);
    return index < characters_.size() ? character_at(characters_[index].text().view(), 0).code : 0;
  }
  [[nodiscard]] bool is_blank(size_t index) const { return code_at(index) == ' ' || code_at(index) == '\t'; }
  [[nodiscard]] bool is_hyphen(size_t index) const {
    return options_.break_on_hyphens && code_at(index) == '-';
  }

  // Whether two letters, perhaps with a hyphen between, lie on that side of the index.
  [[nodiscard]] bool has_two_letters(size_t index, ptrdiff_t direction) const {
    const size_t second = index + (is_hyphen(index + 2 * direction) ? 3 : 2) * direction;
    return is_letter(code_at(index + direction)) && is_letter(code_at(second));
  }

  // A chunk is a run of blanks, a word, or one part of a hyphenated word.
  [[nodiscard]] size_t chunk_end(size_t begin) const {
    size_t end = begin;
    for (; end < characters_.size() && is_blank(end) == is_blank(begin); ++end) {
      if (is_hyphen(end) && has_two_letters(end, -1) && has_two_letters(end, 1)) return end + 1;
    }
    return end;
  }

  [[nodiscard]] size_t line_end(size_t begin) const {
    const size_t limit = begin + options_.width;
    size_t end = begin;
    while (end < characters_.size() && chunk_end(end) <= limit) end = chunk_end(end);
    if (chunk_end(end) - end <= options_.width) return end;
    if (!options_.break_long_words) return end == begin ? chunk_end(end) : end;
    for (size_t cut = limit; cut > end + 1; --cut) {
      if (is_hyphen(cut - 1)) return cut;
    }
    return limit;
  }

  std::vector<Value> characters_;
  Options options_;
};

Value wordwrap(const Value& self, Arguments& arguments) {
  const int64_t width = arguments.take("width", 79).index();
  if (width <= 0) throw InputError("the width to wrap to must be positive");
  const bool break_long_words = arguments.take_flag("break_long_words", true);
  const Value given = arguments.take("wrapstring", None{});
  const Text newline = given.is<None>() ? Text("\n") : given.text();
  const Wrapper::Options options{static_cast<size_t>(width), break_long_words,
                                 arguments.take_flag("break_on_hyphens", true)};
  std::vector<Value> lines = split_lines(self.text());
  for (Value& line : lines) line = join(Wrapper(line.text(), options).wrap(), newline);
  return join(lines, newline);
}

constexpr auto kFilters = std::to_array<Builtin>({
    {"center", center},
    {"indent", indent},
    {"truncate", truncate},
    {"wordwrap", wordwrap},
});

}  // namespace

std::span<const Builtin> layout_filters() { return kFilters; }

}  // namespace sluice::jinja
