#include "engine/slots/page_mover.h"

#include <algorithm>

#include "backends/resources.h"
#include "engine/scheduling/scheduler.h"

namespace sluice {
namespace {

// Those of `tokens` that lie in the first `pages`.
std::span<const Token> tokens_in(int pages, std::span<const Token> tokens) {
  return tokens.first(std::min<size_t>(pages * kPageTokens, tokens.size()));
}

}  // namespace

int PageMover::pages_in(size_t bytes) const {
  return static_cast<int>(std::max<size_t>(1, bytes / model_->page_bytes()));
}

std::vector<Bytes> PageMover::copy_out(const Prefix& prefix, int first, int count,
                                       const std::function<void()>& while_waiting) const {
  const auto tokens = tokens_in(first + count, prefix.tokens);
  std::vector<Bytes> pages(pages_for(static_cast<int>(tokens.size())) - first);
  for (Bytes& page : pages) page.resize(model_->page_bytes());  // so that the page faults are this thread's
  const auto errand = [&](Scheduler& scheduler) {
    const std::vector<PageId> found = scheduler.cache().find(prefix.page_domain(), tokens);
    pages.resize(std::max<ptrdiff_t>(0, std::ssize(found) - first));
    for (int i = first; i < std::ssize(found); ++i) {
      const int filled = static_cast<int>(tokens_in(i + 1, tokens).size()) - i * kPageTokens;
      model_->cache()->read_page(found[i], filled, pages[i - first].data());
    }
    return true;
  };
  engine_->run_errand(errand, while_waiting);
  return pages;
}

void PageMover::copy_in(PrefixCache& cache, const Prefix& prefix, int first,
                        std::span<const Bytes> pages) const {
  const auto fill = [&](int index, PageId page) {
    model_->cache()->write_page(page, pages[index - first].data());
  };
  cache.insert(prefix.page_domain(), tokens_in(first + static_cast<int>(pages.size()), prefix.tokens), first,
               fill);
}

}  // namespace sluice
