// Copies the pages of a prefix out of the prompt cache and into it, for those who keep them in files.
//
// No page is held from one call to the next, so any may have been evicted meanwhile.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "engine/engine.h"
#include "engine/scheduling/prefix.h"
#include "engine/slots/frame_file.h"

namespace sluice {

class PrefixCache;

class PageMover {
 public:
  PageMover(Engine& engine, Model& model) : engine_(&engine), model_(&model) {}

  // How many pages fit in `bytes`; one at least.
  int pages_in(size_t bytes) const;

  // Up to `count` pages from index `first`: fewer if the tokens end or the cache has no more of them.
  // It is one errand, so call it from any thread but the engine's.
  std::vector<Bytes> copy_out(const Prefix& prefix, int first, int count,
                              const std::function<void()>& while_waiting) const;

  // For use in an errand. Does nothing if a page before index `first` is missing, or if there is no room.
  void copy_in(PrefixCache& cache, const Prefix& prefix, int first, std::span<const Bytes> pages) const;

 private:
  Engine* engine_;
  Model* model_;
};

}  // namespace sluice
