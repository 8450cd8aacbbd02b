// What the engine asks of a model: logits for a batch, over a cache of pages that the engine lends out.
//
// A row's logits depend only on the tokens of its sequence up to it: not on the rest of the batch,
// on how the sequence was cut into runs, or on which pages hold it.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "backends/adapter_scale.h"
#include "backends/pages.h"
#include "engine/token.h"

namespace sluice {

class Backbone;
class KvCache;

// Consecutive tokens of one sequence, all of whose earlier tokens are in the cache.
struct TokenRun {
  std::span<const Token> tokens;
  int position = 0;               // of tokens[0]
  std::span<const PageId> pages;  // page i holds positions from i * kPageTokens, this run's too
  int outputs = 0;                // how many of the last tokens need logits
  std::span<const AdapterScale> adapters{};
};

class Model {
 public:
  virtual ~Model() = default;

  virtual int vocabulary_size() const = 0;
  virtual size_t page_bytes() const = 0;
  // How much of its weights a pass reads.
  virtual size_t streamed_bytes() const { return 0; }
  // Its layers, for those who want states and not logits.
  virtual const Backbone* backbone() const { return nullptr; }

  // Makes pages 0 to count - 1 exist. One takes memory only once it is written. Call once, first.
  virtual void reserve_pages(int count) = 0;
  virtual void copy_page(PageId from, PageId to) = 0;
  // The pages, for saving and restoring them between passes. Null if it keeps none.
  virtual KvCache* cache() { return nullptr; }

  // Caches the runs' keys and values, and returns logits [outputs of all runs, vocabulary], which
  // the caller may overwrite and which last until the next call. `abandon`, if set, is asked every
  // few milliseconds on the calling thread: once it says yes there is no result, and the runs' own
  // positions in the cache hold nothing of use.
  virtual std::optional<std::span<float>> forward(std::span<const TokenRun> batch,
                                                  const std::function<bool()>& abandon) = 0;
};

}  // namespace sluice
