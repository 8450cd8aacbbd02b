// A model without weights that is as unforgiving about pages as a real one. Each position caches a hash
// of its whole prefix, and logits come from all that is read back through the page table, so any page
// that is wrongly shared, copied or reused changes the answer.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "backends/resources.h"
#include "engine/model/model.h"
#include "engine/request.h"
#include "engine/tokenizer/tokenizer.h"

namespace sluice {

// Tokens 0 to 255 are bytes. The model has two more logits than the tokenizer has tokens.
inline constexpr Token kEndToken = 256;
inline constexpr Token kControlToken = 257;
inline constexpr int kVocabulary = 260;

const Tokenizer& byte_tokenizer();

// The tokens that a request with a seed and a limit should get, worked out with no pages or scheduler.
std::vector<Token> answer_alone(const Request& request, int context_tokens);

class FakeModel : public Model, public KvCache {
 public:
  int vocabulary_size() const override { return kVocabulary; }
  size_t page_bytes() const override { return sizeof(Page); }
  void reserve_pages(int count) override { pages_.resize(count); }
  void copy_page(PageId from, PageId to) override;
  KvCache* cache() override { return this; }
  void read_page(PageId page, int tokens, std::byte* to) const override;
  void write_page(PageId page, const std::byte* from) override;
  std::optional<std::span<float>> forward(std::span<const TokenRun> batch,
                                          const std::function<bool()>& abandon) override;

  // Set by tests.
  std::function<void(const std::function<bool()>& abandon)> during_forward;
  std::function<void()> during_copy;
  std::function<void(int position, std::span<float> logits)> edit_logits;
  double row_seconds = 0.006;
  double attention_seconds = 1.5e-6;  // for each row and earlier position

  // Read by tests.
  double now = 0;  // seconds; steps move it on
  int rows = 0;    // computed by steps that finished
  int outputs = 0;
  int abandoned_steps = 0;
  std::set<PageId> written_pages;

 private:
  using Page = std::array<uint64_t, kPageTokens>;

  uint64_t& cell(const TokenRun& run, int position);
  void write(const TokenRun& run, uint64_t spoil);
  void read_logits(const TokenRun& run, int length);

  std::vector<Page> pages_;
  std::vector<float> logits_;
};

}  // namespace sluice
