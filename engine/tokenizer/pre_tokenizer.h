// Cuts text into the words within which tokens merge. Each step sees one piece from the step before it, and
// nothing around that piece. A split makes each run of stray bytes a piece of its own.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/tokenizer/pattern.h"
#include "engine/tokenizer/steps.h"

namespace sluice {

class PreTokenizer {
 public:
  // A word is never empty, and is valid only during the call.
  using WordSink = std::function<void(std::string_view word)>;

  // Throws InputError for a pattern that does not compile.
  explicit PreTokenizer(std::span<const PreTokenizerStep> steps);

  // `opens_prompt` says that nothing, not even a control token, comes before this text.
  void split(std::string_view text, bool opens_prompt, const WordSink& sink) const;

 private:
  struct Splitter {
    Pattern pattern;
    SplitBehavior behavior;
    bool invert;
  };

  struct Piece {
    std::string_view text;
    bool opens_prompt;
    bool valid;        // known to be UTF-8
    bool in_alphabet;  // spelled in the byte alphabet

    Piece part(size_t begin, size_t end) const {
      return {text.substr(begin, end - begin), opens_prompt && begin == 0, valid, in_alphabet};
    }
  };

  // Takes a piece through the steps from `step` on.
  void run(size_t step, Piece piece, const WordSink& sink) const;
  void apply(const Splitter& splitter, size_t step, Piece piece, const WordSink& sink) const;
  void apply(const MarkSpaces& spaces, size_t step, Piece piece, const WordSink& sink) const;
  void apply(const SpellBytes& spell, size_t step, Piece piece, const WordSink& sink) const;
  void split_at_stray_bytes(size_t step, Piece piece, const WordSink& sink) const;

  std::vector<std::variant<Splitter, MarkSpaces, SpellBytes>> steps_;
};

}  // namespace sluice
