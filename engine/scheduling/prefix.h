// All that tells one run of pages from another in a running engine, and who may keep such runs for longer
// than memory does.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "backends/adapter_scale.h"
#include "engine/token.h"

namespace sluice {

// A lower id is an older sequence.
using SequenceId = int64_t;

struct Prefix {
  std::string cache_domain{};
  std::vector<AdapterScale> adapters{};
  std::vector<Token> tokens{};  // from position 0

  // Other adapters or scales make other keys and values of the same tokens, so they share no pages.
  std::string page_domain() const;
};

// Prefixes here are of whole pages. The scheduler calls it on the engine's thread, so it must not wait.
class PageArchive {
 public:
  virtual ~PageArchive() = default;

  // These pages are in the cache now, and are in use.
  virtual void keep(Prefix prefix) = 0;
  // The sequence lacks the pages from index `first`. It waits, while those that the archive has are put in
  // the cache, until Scheduler::end_fetch().
  virtual void fetch(SequenceId id, Prefix prefix, int first) = 0;
};

}  // namespace sluice
