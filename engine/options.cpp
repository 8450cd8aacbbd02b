#include "engine/options.h"

#include <algorithm>
#include <chrono>

#include "backends/pages.h"

namespace sluice {

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int EngineOptions::context_tokens() const {
  return trained_context > 0 ? std::min(pool_tokens, trained_context) : pool_tokens;
}

int default_pool_tokens(int trained_context, size_t page_bytes, size_t available_bytes) {
  // The cache fills the pool in time, so half is left for activations, requests and other programs.
  const size_t pages = std::max<size_t>(1, available_bytes / 2 / page_bytes);
  return static_cast<int>(std::min<size_t>(trained_context, pages * kPageTokens));
}

}  // namespace sluice
