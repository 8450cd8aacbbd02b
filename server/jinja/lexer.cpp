#include "server/jinja/lexer.h"

#include <algorithm>
#include <optional>

#include "engine/error.h"
#include "server/jinja/arithmetic.h"
#include "server/jinja/unicode.h"

namespace sluice::jinja {
namespace {

constexpr size_t kNone = std::string_view::npos;

std::string normalize(std::string_view source) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (source.starts_with(kByteOrderMark)) source.remove_prefix(kByteOrderMark.size());
  std::string text;
  for (size_t i = 0; i < source.size(); ++i) {
    if (!source.substr(i).starts_with("\r\n")) text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

bool is_ascii_digit(char32_t code) { return code >= '0' && code <= '9'; }
bool continues_digits(char32_t code) { return is_ascii_digit(code) || code == '_'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() {
    while (offset_ < source_.size()) {
      const size_t tag = find_tag();
      emit_text_before(tag);
      if (tag < source_.size()) read_tag();
    }
    emit(TokenKind::end, "");
    return std::move(tokens_);
  }

 private:
  [[nodiscard]] char at(size_t offset) const { return offset < source_.size() ? source_[offset] : '\0'; }
  [[nodiscard]] bool has(size_t offset, std::string_view text) const {
    return offset <= source_.size() && source_.substr(offset).starts_with(text);
  }
  [[nodiscard]] size_t after_sign(size_t offset) const {
    return offset + (at(offset) == '-' || at(offset) == '+');
  }

  int line() {
    line_ += static_cast<int>(std::count(source_.begin() + counted_, source_.begin() + offset_, '\n'));
    counted_ = offset_;
    return line_;
  }
  [[noreturn]] void fail(std::string_view problem) { throw InputError("line {}: {}", line(), problem); }
  void emit(TokenKind kind, std::string_view spelling) {
    tokens_.push_back({kind, std::string(spelling), line()});
  }
  void emit_until(TokenKind kind, size_t end) {
    emit(kind, source_.substr(offset_, end - offset_));
    offset_ = end;
  }

  [[nodiscard]] size_t find_tag() const {
    size_t tag = source_.find('{', offset_);
    while (tag != kNone && at(tag + 1) != '{' && at(tag + 1) != '%' && at(tag + 1) != '#') {
      tag = source_.find('{', tag + 1);
    }
    return std::min(tag, source_.size());
  }

  // "-" eats all the white space before a tag. Without "+", a block or comment eats its own indentation.
  void emit_text_before(size_t tag) {
    std::string_view text = source_.substr(offset_, tag - offset_);
    if (at(tag + 2) == '-') {
      text = text.substr(0, skip_back_while(text, text.size(), is_space));
    } else if (tag < source_.size() && at(tag + 1) != '{' && at(tag + 2) != '+') {
      const size_t margin =
          skip_back_while(text, text.size(), [](char32_t code) { return code != '\n' && is_space(code); });
      if (offset_ + margin == 0 || at(offset_ + margin - 1) == '\n') text = text.substr(0, margin);
    }
    if (!text.empty()) emit(TokenKind::text, text);
    offset_ = tag;
  }

  // If the tag closes at `offset`, where text resumes. "-" eats all the white space after it; without
  // "+", a block or comment eats one newline.
  [[nodiscard]] std::optional<size_t> after_closer(size_t offset, std::string_view closer) const {
    const bool is_block = closer != "}}";
    if (at(offset) == '-' && has(offset + 1, closer)) return skip_while(source_, offset + 3, is_space);
    if (is_block && at(offset) == '+' && has(offset + 1, closer)) return offset + 3;
    if (!has(offset, closer)) return std::nullopt;
    return offset + (is_block && at(offset + 2) == '\n' ? 3 : 2);
  }

  // If the block at `tag` holds just that word, the offset of its closer.
  [[nodiscard]] std::optional<size_t> bare_block(size_t tag, std::string_view word) const {
    const size_t begin = skip_while(source_, after_sign(tag + 2), is_space);
    if (!has(tag, "{%") || !has(begin, word)) return std::nullopt;
    const size_t closer = skip_while(source_, begin + word.size(), is_space);
    return after_closer(closer, "%}") ? std::optional(closer) : std::nullopt;
  }

  void read_tag() {
    if (const auto closer = bare_block(offset_, "raw")) return read_raw(*closer);
    if (has(offset_, "{#")) return read_comment();
    const std::string_view closer = has(offset_, "{{") ? "}}" : "%}";
    emit_until(TokenKind::punctuation, offset_ + 2);
    offset_ = after_sign(offset_);
    open_braces_ = 0;
    while ((offset_ = skip_while(source_, offset_, is_space)) < source_.size()) {
      if (const auto end = after_closer(offset_, closer); end && open_braces_ <= 0) {
        emit(TokenKind::punctuation, closer);
        offset_ = *end;
        return;
      }
      read_token();
    }
  }

  void read_comment() {
    const size_t begin = after_sign(offset_ + 2);
    const size_t closer = source_.find("#}", begin);
    if (closer == kNone) fail("a comment is never closed");
    const bool has_sign = closer > begin && after_sign(closer - 1) == closer;
    offset_ = *after_closer(has_sign ? closer - 1 : closer, "#}");
  }

  void read_raw(size_t opening_closer) {
    // Unlike other blocks, this one keeps the newline after it.
    offset_ = has(opening_closer, "%}") ? opening_closer + 2 : *after_closer(opening_closer, "%}");
    for (size_t tag = source_.find("{%", offset_); tag != kNone; tag = source_.find("{%", tag + 2)) {
      if (const auto closer = bare_block(tag, "endraw")) {
        emit_text_before(tag);
        offset_ = *after_closer(*closer, "%}");
        return;
      }
    }
    fail("'raw' has no 'endraw'");
  }

  void read_token() {
    const Character first = character_at(source_, offset_);
    if (is_ascii_digit(first.code)) return read_number();
    if (first.code == '"' || first.code == '\'') return read_string();
    if (is_word(first.code)) return emit_until(TokenKind::name, skip_while(source_, offset_, is_word));
    for (const std::string_view pair : {"//", "**", "==", "!=", "<=", ">="}) {
      if (has(offset_, pair)) return emit_until(TokenKind::punctuation, offset_ + 2);
    }
    if (std::string_view("+-*/%~[](){}<>=.:|,;").find(at(offset_)) == kNone) {
      fail(fmt::format("unexpected character '{}'", encode(first.code)));
    }
    open_braces_ += static_cast<int>(first.code == '{') - static_cast<int>(first.code == '}');
    emit_until(TokenKind::punctuation, offset_ + 1);
  }

  void read_number() {
    if (at(offset_) == '0' && std::string_view("bBoOxX").find(at(offset_ + 1)) != kNone) {
      return emit_until(TokenKind::integer, skip_while(source_, offset_, is_word));
    }
    const size_t whole = skip_while(source_, offset_, continues_digits);
    size_t end = whole;
    if (at(offset_ - 1) != '.') {  // in `pairs.0.1` both are indices
      if (at(end) == '.' && is_ascii_digit(at(end + 1))) end = skip_while(source_, end + 1, continues_digits);
      if ((at(end) == 'e' || at(end) == 'E') && is_ascii_digit(at(after_sign(end + 1)))) {
        end = skip_while(source_, after_sign(end + 1), continues_digits);
      }
    }
    emit_until(end == whole ? TokenKind::integer : TokenKind::real, end);
  }

  void read_string() {
    std::string value;
    size_t next = offset_ + 1;
    while (at(next) != at(offset_)) {
      if (next >= source_.size()) fail("a string is never closed");
      if (at(next++) == '\\') {
        value += read_escape(next);
      } else {
        value += at(next - 1);
      }
    }
    emit(TokenKind::string, value);
    offset_ = next + 1;
  }

  // `next` is just past the backslash, and moves past the escape. An unknown one keeps its backslash.
  std::string read_escape(size_t& next) {
    constexpr std::string_view kLetters = "\\'\"abfnrtv\n";
    constexpr std::string_view kMeanings = "\\'\"\a\b\f\n\r\t\v";
    if (const size_t known = kLetters.find(at(next)); known != kNone) {
      ++next;
      return std::string(kMeanings.substr(known, 1));
    }
    size_t digits = at(next) == 'x' ? 2 : at(next) == 'u' ? 4 : at(next) == 'U' ? 8 : 0;
    const bool octal = digits == 0;
    while (octal && digits < 3 && at(next + digits) >= '0' && at(next + digits) <= '7') ++digits;
    if (digits == 0) return "\\";
    if (!octal) ++next;
    const auto code = parse_integer(source_.substr(next, digits), octal ? 8 : 16);
    if (!code || *code < 0 || *code > 0x10FFFF || (*code >= 0xD800 && *code < 0xE000)) {
      fail("a string has an escape that is not a character");
    }
    next += digits;
    return encode(static_cast<char32_t>(*code));
  }

  std::string_view source_;
  size_t offset_ = 0;
  size_t counted_ = 0;  // line_ is the line of this offset
  int line_ = 1;
  int open_braces_ = 0;  // while there are any, "}}" closes dicts and not the tag
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  if (source.size() > kMaxSourceBytes)
    throw InputError("it is past the limit of {} MiB", kMaxSourceBytes >> 20);
  const std::string text = normalize(source);
  return Lexer(text).run();
}

}  // namespace sluice::jinja
