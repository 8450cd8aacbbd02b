// llama-server's fields for a GBNF grammar.
#pragma once

#include "engine/request.h"
#include "server/api/field.h"

namespace sluice {

class Tokenizer;

// Reads `grammar`, `grammar_lazy`, `grammar_triggers` and `preserved_tokens`. An empty grammar lifts the
// server's default one. Throws HttpError 400.
void read_grammar_fields(const Field& body, const Tokenizer& tokenizer, Request& request);

}  // namespace sluice
