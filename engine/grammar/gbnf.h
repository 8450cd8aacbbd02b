// Reads GBNF, llama.cpp's notation for grammars.
#pragma once

#include <memory>
#include <string_view>

#include "engine/grammar/grammar.h"

namespace sluice {

class Tokenizer;

// Adds the rules and returns the one named `root`. The tokenizer gives token terminals their ids; without
// one, they are refused. Throws InputError, naming the line.
Symbol parse_gbnf(GrammarBuilder& builder, std::string_view text, const Tokenizer* tokenizer = nullptr);

// The same, for a grammar that is all GBNF.
std::shared_ptr<const Grammar> compile_gbnf(std::string_view text, const Tokenizer* tokenizer = nullptr);

}  // namespace sluice
