#include "server/jinja/token_reader.h"

namespace sluice::jinja {

TokenReader::TokenReader(std::vector<Token> tokens) : tokens_(std::move(tokens)) {
  for (const char* name : {"loop", "caller", "varargs", "kwargs"}) mention(name);  // from kLoop on
}

const Token& TokenReader::peek(size_t ahead) const {
  return tokens_[std::min(position_ + ahead, tokens_.size() - 1)];
}

const Token& TokenReader::next() {
  const Token& token = peek();
  ++position_;
  return token;
}

bool TokenReader::at(std::string_view word, size_t ahead) const {
  const Token& token = peek(ahead);
  return (token.kind == TokenKind::name || token.kind == TokenKind::punctuation) && token.spelling == word;
}

bool TokenReader::accept(std::string_view word) {
  if (!at(word)) return false;
  next();
  return true;
}

void TokenReader::expect(std::string_view word) {
  if (!accept(word)) fail_expecting(fmt::format("'{}'", word));
}

const std::string& TokenReader::expect_name() {
  if (peek().kind != TokenKind::name) fail_expecting("a name");
  return next().spelling;
}

void TokenReader::fail(std::string_view problem) const {
  throw InputError("line {}: {}", peek().line, problem);
}

void TokenReader::fail_expecting(std::string_view wanted) const {
  std::string found = fmt::format("'{}'", peek().spelling);
  if (peek().kind == TokenKind::string) found = "a string";
  if (peek().kind == TokenKind::end) found = "the end of the template";
  fail(fmt::format("expected {}, found {}", wanted, found));
}

void TokenReader::check_depth(int depth) const {
  if (depth > kMaxSyntaxDepth)
    fail(fmt::format("blocks or operators are nested past the limit of {}", kMaxSyntaxDepth));
}

Symbol TokenReader::mention(const std::string& name) {
  const auto [entry, is_new] = symbols_.try_emplace(name, names_.size());
  if (is_new) {
    names_.emplace_back(name);
    mentions_.push_back(0);
  }
  ++mentions_[entry->second];
  return entry->second;
}

}  // namespace sluice::jinja
