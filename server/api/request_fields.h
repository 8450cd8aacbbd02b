// The fields that llama-server's and OpenAI's generating routes have in common. All throw HttpError 400.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "server/api/generation.h"

namespace sluice {

// Length, sampling, stop strings, limits, caching and `stream`, over the model's defaults. The prompt and the
// writer are left to the dialect, as is `logprobs`, whose meaning varies.
Order read_order(const Field& body, const ServedModel& model);

// `n`, for the routes that can answer with several choices.
int read_choice_count(const Field& body);

// `trim_overlap`: adds the stop string that keeps an infill from repeating its suffix.
void read_overlap_trimming(const Field& body, std::string_view suffix, Request& request);

// How many alternatives a completion asks for with each token; nothing if absent or false.
std::optional<int> read_logprob_count(const Field& field);

// A string, or an array of strings and token ids. Spellings of control tokens count unless `options`
// says otherwise; BOS is added, if asked for, only before a leading string.
std::vector<Token> read_tokens(const Field& field, const Tokenizer& tokenizer, EncodeOptions options);

Token read_token(const Field& field, const Tokenizer& tokenizer);

// The prompts of a batch, or else the one prompt. An array that holds a token id is one prompt.
std::vector<Field> split_batch(const Field& prompt, int choices_each);

// One raw prompt: as read_tokens takes, or an object with a `prompt_string`.
std::vector<Token> read_prompt(const Field& prompt, const Tokenizer& tokenizer);

}  // namespace sluice
