#include "tests/unit/engine/fake_model.h"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <string>
#include <utility>

#include "engine/sampling/sampler.h"

namespace sluice {
namespace {

uint64_t fold(uint64_t hash, uint64_t value) {
  hash = (hash ^ (value + 1)) * 0xD6E8FEB86659FD93;
  return hash ^ (hash >> 32);
}

std::vector<float> logits_from(uint64_t hash) {
  std::vector<float> logits(kVocabulary);
  for (float& logit : logits) {
    hash = fold(hash, 0);
    logit = static_cast<float>(hash % 4096) / 512;
  }
  return logits;
}

Vocabulary byte_vocabulary() {
  Vocabulary vocabulary{.eos = kEndToken};
  for (int byte = 0; byte < 256; ++byte) {
    vocabulary.tokens.push_back({.spelling = std::string(1, static_cast<char>(byte))});
  }
  vocabulary.tokens.push_back({.spelling = "<end>", .type = TokenType::control});
  vocabulary.tokens.push_back({.spelling = "<control>", .type = TokenType::control});
  return vocabulary;
}

}  // namespace

const Tokenizer& byte_tokenizer() {
  static const Tokenizer tokenizer(byte_vocabulary());
  return tokenizer;
}

std::vector<Token> answer_alone(const Request& request, int context_tokens) {
  Sampler sampler(request.sampling, byte_tokenizer());
  const int prompt = static_cast<int>(request.prompt.size());
  const int limit = std::min(context_tokens, prompt + request.max_tokens.value());
  std::vector<Token> tokens = request.prompt;
  uint64_t cell = 0;
  uint64_t read = 0;
  for (size_t i = 0; std::ssize(tokens) < limit && tokens.back() != kEndToken; ++i) {
    cell = fold(cell, tokens[i]);
    read = fold(read, cell);
    if (i + 1 < tokens.size()) continue;
    std::vector<float> logits = logits_from(read);
    tokens.push_back(sampler.sample(logits, tokens).value());
    sampler.accept(tokens.back());
  }
  return {tokens.begin() + prompt, tokens.end()};
}

void FakeModel::copy_page(PageId from, PageId to) {
  if (during_copy) during_copy();
  pages_.at(to) = pages_.at(from);
  written_pages.insert(to);
}

void FakeModel::read_page(PageId page, int tokens, std::byte* to) const {
  Page copy{};
  std::copy_n(pages_.at(page).begin(), tokens, copy.begin());
  std::memcpy(to, copy.data(), sizeof(Page));
}

void FakeModel::write_page(PageId page, const std::byte* from) {
  if (during_copy) during_copy();
  std::memcpy(pages_.at(page).data(), from, sizeof(Page));
}

std::optional<std::span<float>> FakeModel::forward(std::span<const TokenRun> batch,
                                                   const std::function<bool()>& abandon) {
  for (const TokenRun& run : batch) write(run, 1);  // what a step leaves if it does not finish
  if (during_forward) during_forward(abandon);
  if (abandon()) {
    ++abandoned_steps;
    return std::nullopt;
  }

  for (const TokenRun& run : batch) write(run, 0);
  logits_.clear();
  int batch_rows = 0;
  for (const TokenRun& run : batch) {
    const int count = static_cast<int>(run.tokens.size());
    for (int back = run.outputs - 1; back >= 0; --back) read_logits(run, run.position + count - back);
    now += count * (run.position + count / 2.0) * attention_seconds;
    batch_rows += count;
  }
  now += (2 + std::max(batch_rows, 4)) * row_seconds;  // a few rows cost the same as one
  rows += batch_rows;
  return logits_;
}

uint64_t& FakeModel::cell(const TokenRun& run, int position) {
  return pages_.at(run.pages[position / kPageTokens])[position % kPageTokens];
}

void FakeModel::write(const TokenRun& run, uint64_t spoil) {
  int position = run.position;
  for (const Token token : run.tokens) {
    cell(run, position) = fold(position == 0 ? 0 : cell(run, position - 1), token) + spoil;
    if (position == run.position || position % kPageTokens == 0) {
      written_pages.insert(run.pages[position / kPageTokens]);
    }
    ++position;
  }
}

void FakeModel::read_logits(const TokenRun& run, int length) {
  uint64_t read = 0;
  for (int position = 0; position < length; ++position) read = fold(read, cell(run, position));
  std::vector<float> logits = logits_from(read);
  if (edit_logits) edit_logits(length, logits);
  logits_.insert(logits_.end(), logits.begin(), logits.end());
  ++outputs;
}

}  // namespace sluice
