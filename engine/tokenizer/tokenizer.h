// Text to tokens and back. Immutable, so any number of threads may share one; a copy is cheap.
// Encoding takes O(n log n) time at worst and accepts any bytes, valid UTF-8 or not.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/token.h"
#include "engine/tokenizer/prompt_text.h"
#include "engine/tokenizer/vocabulary.h"

namespace sluice {

struct EncodeOptions {
  // Add the BOS and EOS that the model asks for. A text that already starts with BOS gets no second one.
  bool add_special = false;
  // Turn the spellings of control tokens into their ids.
  bool parse_special = true;
  // The model will go on from this text, so it never gets an EOS.
  bool to_continue = false;
};

inline constexpr EncodeOptions kAsPrompt{.add_special = true, .to_continue = true};

class Tokenizer {
 public:
  // Throws InputError if the vocabulary contradicts itself.
  explicit Tokenizer(Vocabulary vocabulary);

  std::vector<Token> encode(std::string_view text, EncodeOptions options = {}) const;
  // As above, but a marker (a control token, or an added one such as "</think>") whose spelling overlaps an
  // untrusted range stays ordinary text.
  std::vector<Token> encode(const PromptText& prompt, EncodeOptions options = {}) const;

  // The text of a whole sequence, control tokens included, less the space that SentencePiece puts before a
  // text. Throws InputError for an id outside the vocabulary.
  std::string decode(std::span<const Token> tokens) const;
  // What one token adds to a text: maybe part of a character, and for a control token its spelling. Empty
  // for an id outside the vocabulary, since a model may have more logits than tokens.
  std::string_view piece(Token token) const;

  bool is_control(Token token) const;
  bool ends_generation(Token token) const;
  // Every token that ends generation, ascending.
  std::span<const Token> end_tokens() const;

  TokenizerKind kind() const;
  int size() const;
  std::optional<Token> bos() const;
  std::optional<Token> eos() const;
  // What `add_special` puts before and after a text.
  std::optional<Token> opening() const;
  std::optional<Token> closing() const;
  // Those that the file declares, and others by their well-known spellings.
  const InfillTokens& infill_tokens() const;
  // Spellings by the names that chat templates use: "bos_token", "eos_token", "unk_token", "pad_token", ...
  // A token that the model lacks has no entry.
  const std::map<std::string, std::string>& special_spellings() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace sluice
