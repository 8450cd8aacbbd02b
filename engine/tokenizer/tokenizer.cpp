#include "engine/tokenizer/tokenizer.h"

#include <algorithm>

#include "engine/files/faults.h"
#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/normalizer.h"
#include "engine/tokenizer/special_tokens.h"
#include "engine/tokenizer/spellings.h"
#include "engine/tokenizer/text_encoder.h"

namespace sluice {
namespace {

void check_ids(const Vocabulary& vocabulary) {
  const auto check = [size = std::ssize(vocabulary.tokens)](std::string_view role, std::optional<Token> id) {
    if (id && (*id < 0 || *id >= size)) {
      throw InputError("the tokenizer's {} is {}, outside its vocabulary of {} tokens", role, *id, size);
    }
  };
  if (vocabulary.tokens.empty()) throw InputError("the tokenizer's vocabulary is empty");
  check("bos_token", vocabulary.bos);
  check("eos_token", vocabulary.eos);
  check("unk_token", vocabulary.unknown);
  for (const Token id : vocabulary.end_tokens) check("end token", id);
  for (const auto& [role, id] : vocabulary.roles) check(role, id);
  const InfillTokens& infill = vocabulary.infill;
  for (const auto id :
       {infill.prefix, infill.suffix, infill.middle, infill.padding, infill.repository, infill.file})
    check("infill token", id);
}

std::string piece_of(const TokenEntry& entry, const Vocabulary& vocabulary) {
  if (entry.type == TokenType::unused) return {};
  if (entry.type == TokenType::byte) {
    const std::optional<uint8_t> byte = named_byte(entry.spelling);
    if (!byte) throw InputError("the byte token {} is not spelled like \"<0x0A>\"", excerpt(entry.spelling));
    return {static_cast<char>(*byte)};
  }
  const std::string spelling = matched_spelling(entry, vocabulary.normalizer);
  if (vocabulary.kind == TokenizerKind::word_piece)
    return spelling.starts_with(kContinuationMark) ? spelling.substr(kContinuationMark.size())
                                                   : " " + spelling;
  return vocabulary.kind == TokenizerKind::sentence_piece ? replace_all(spelling, kSpaceMark, " ") : spelling;
}

std::map<std::string, std::string> spellings_by_role(const Vocabulary& vocabulary) {
  std::map<std::string, std::string> spellings;
  const auto name = [&](const std::string& role, std::optional<Token> id) {
    if (id) spellings.try_emplace(role, vocabulary.tokens[*id].spelling);
  };
  for (const auto& [role, id] : vocabulary.roles) name(role, id);
  name("bos_token", vocabulary.bos);
  name("eos_token", vocabulary.eos);
  name("unk_token", vocabulary.unknown);
  return spellings;
}

}  // namespace

struct Tokenizer::Parts {
  explicit Parts(const Vocabulary& vocabulary)
      : encoder(vocabulary),
        end_tokens(find_end_tokens(vocabulary)),
        infill(vocabulary.infill),
        spellings(spellings_by_role(vocabulary)),
        kind(vocabulary.kind),
        bos(vocabulary.bos),
        eos(vocabulary.eos),
        add_bos(vocabulary.add_bos),
        add_eos(vocabulary.add_eos),
        strip_leading_space(vocabulary.strip_leading_space) {
    pieces.reserve(vocabulary.tokens.size());
    for (const TokenEntry& entry : vocabulary.tokens) {
      pieces.push_back(piece_of(entry, vocabulary));
      control.push_back(entry.type == TokenType::control);
    }
  }

  bool has(Token token) const { return token >= 0 && token < std::ssize(pieces); }

  TextEncoder encoder;
  std::vector<std::string> pieces;  // by id
  std::vector<bool> control;        // by id
  std::vector<Token> end_tokens;
  InfillTokens infill;
  std::map<std::string, std::string> spellings;
  TokenizerKind kind;
  std::optional<Token> bos;
  std::optional<Token> eos;
  bool add_bos;
  bool add_eos;
  bool strip_leading_space;
};

Tokenizer::Tokenizer(Vocabulary vocabulary) {
  check_ids(vocabulary);
  find_infill_tokens(vocabulary);
  promote_control_tokens(vocabulary);
  parts_ = std::make_shared<const Parts>(vocabulary);
}

std::vector<Token> Tokenizer::encode(std::string_view text, EncodeOptions options) const {
  return encode(PromptText{std::string(text), {}}, options);
}

std::vector<Token> Tokenizer::encode(const PromptText& prompt, EncodeOptions options) const {
  const Parts& parts = *parts_;
  std::vector<Token> tokens = parts.encoder.encode(prompt, options.parse_special);
  if (!options.add_special) return tokens;
  if (parts.add_bos && parts.bos && (tokens.empty() || tokens.front() != *parts.bos)) {
    tokens.insert(tokens.begin(), *parts.bos);
  }
  if (parts.add_eos && parts.eos && !options.to_continue) tokens.push_back(*parts.eos);
  return tokens;
}

std::string Tokenizer::decode(std::span<const Token> tokens) const {
  std::string text;
  for (const Token token : tokens) {
    if (!parts_->has(token))
      throw InputError("token {} is outside the vocabulary of {} tokens", token, size());
    text += parts_->pieces[token];
  }
  if (parts_->strip_leading_space && text.starts_with(' ')) text.erase(0, 1);
  return text;
}

std::string_view Tokenizer::piece(Token token) const {
  return parts_->has(token) ? std::string_view(parts_->pieces[token]) : std::string_view();
}

bool Tokenizer::is_control(Token token) const { return parts_->has(token) && parts_->control[token]; }
bool Tokenizer::ends_generation(Token token) const { return std::ranges::binary_search(end_tokens(), token); }
std::span<const Token> Tokenizer::end_tokens() const { return parts_->end_tokens; }
TokenizerKind Tokenizer::kind() const { return parts_->kind; }
int Tokenizer::size() const { return static_cast<int>(parts_->pieces.size()); }
std::optional<Token> Tokenizer::bos() const { return parts_->bos; }
std::optional<Token> Tokenizer::eos() const { return parts_->eos; }
std::optional<Token> Tokenizer::opening() const { return parts_->add_bos ? bos() : std::nullopt; }
std::optional<Token> Tokenizer::closing() const { return parts_->add_eos ? eos() : std::nullopt; }
const InfillTokens& Tokenizer::infill_tokens() const { return parts_->infill; }
const std::map<std::string, std::string>& Tokenizer::special_spellings() const { return parts_->spellings; }

}  // namespace sluice
