// All that defines a tokenizer, as plain data. Every loader produces one, and Tokenizer runs it.
// The least that works is a `tokens` list that holds each of the 256 bytes.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/token.h"
#include "engine/tokenizer/steps.h"

namespace sluice {

// All kinds cut text into words. The first two then merge neighbours within a word.
enum class TokenizerKind : uint8_t {
  byte_level_bpe,  // merging starts from bytes
  sentence_piece,  // merging starts from characters, and a space is spelled U+2581
  word_piece,      // the longest token that fits is taken, and one inside a word is spelled "##..."
};

enum class TokenType : uint8_t {
  normal,   // reached by merging
  byte,     // spelled "<0x0A>": one byte of a character that has no token
  added,    // matched whole before merging, and shown: "</think>", or a run of spaces
  control,  // matched whole if special tokens are parsed, and hidden from readers: "<|im_end|>"
  unused,   // padding that no text yields
};

struct TokenEntry {
  std::string spelling{};  // raw bytes, not GPT-2's printable stand-ins
  TokenType type = TokenType::normal;
  float score = 0;
  // For added and control tokens: the match swallows the white space on that side.
  bool strip_left = false;
  bool strip_right = false;
  bool whole_word = false;  // it matches only between word boundaries
  bool normalized = false;  // it is normalised itself, and matched in the normalised text
};

struct Merge {
  std::string left;
  std::string right;
};

// What a code model needs to fill in the middle of a file. It can if it has the first three.
struct InfillTokens {
  std::optional<Token> prefix{};
  std::optional<Token> suffix{};
  std::optional<Token> middle{};
  std::optional<Token> padding{};
  std::optional<Token> repository{};  // precedes a project's name
  std::optional<Token> file{};        // precedes a file's name

  bool complete() const { return prefix && suffix && middle; }
};

struct Vocabulary {
  TokenizerKind kind = TokenizerKind::byte_level_bpe;
  std::vector<TokenEntry> tokens{};  // by id
  // Earliest first. Without a list, any two neighbours that spell a token merge, the highest score first.
  std::optional<std::vector<Merge>> merges{};

  std::optional<Token> bos{};
  std::optional<Token> eos{};
  std::optional<Token> unknown{};  // stands for text that has no token; without it, such text is left out
  bool add_bos = false;
  bool add_eos = false;
  std::vector<Token> end_tokens{};  // those that end generation, besides EOS and the well-known spellings
  std::map<std::string, Token> roles{};  // other tokens that templates name: "pad_token", "sep_token"
  InfillTokens infill{};                 // as far as the file declares them

  std::vector<NormalizerStep> normalizer{};
  std::vector<PreTokenizerStep> pre_tokenizer{};
  bool ignore_merges = false;        // a word that spells a token is that token, whatever merging would give
  bool fuse_unknown = true;          // one unknown token stands for a whole run of unknown characters
  bool strip_leading_space = false;  // decoding drops the space that encoding put before the text
  int longest_word = 100;            // characters; WordPiece takes a longer word as unknown
};

}  // namespace sluice
