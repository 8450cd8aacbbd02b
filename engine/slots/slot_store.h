// Saves slots to a folder, restores them and erases them. Any number of threads may use it at once.
//
// Files are read and written on the caller's thread. The engine's only copies pages, a few between one
// step and the next, and no page is held meanwhile: if some are evicted, they are computed again.
// So a restore always ends with the same bits in the cache as a prompt would have left.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "engine/engine.h"
#include "engine/scheduling/scheduler.h"
#include "engine/slots/fingerprints.h"
#include "engine/slots/page_mover.h"
#include "engine/slots/slot_file.h"

namespace sluice {

class DiskCache;

struct SlotCall {
  int slot = 0;                                 // modulo their count; not negative
  std::string cache_domain{};                   // each has its own contents for every slot
  std::string subfolder{};                      // for the caller's own files; empty for the folder itself
  std::function<void()> while_waiting = [] {};  // is called every few moments, and may throw to give up
};

struct SlotTransfer {
  size_t tokens = 0;
  size_t bytes = 0;
};

class SlotStore {
 public:
  struct Options {
    std::filesystem::path folder;            // is created if it is missing
    size_t errand_bytes = size_t{32} << 20;  // how much is copied between two steps; a page at least
    DiskCache* disk_cache = nullptr;         // if there is one, a slot is erased from it too
  };

  // All that it is given must outlive it. Throws InputError if the folder is of no use.
  SlotStore(Engine& engine, Model& model, const Fingerprinter& fingerprinter, Options options);

  // Each waits while the slot runs a request of the caller's domain. A bad name or file is an InputError.
  SlotTransfer save(const SlotCall& call, const std::string& name);
  SlotTransfer restore(const SlotCall& call, const std::string& name);
  // Returns how many tokens the slot had.
  size_t erase(const SlotCall& call);

 private:
  std::filesystem::path path_of(const SlotCall& call, const std::string& name) const;
  void when_idle(const SlotCall& call, const std::function<void(Scheduler&, Prefix&)>& action);

  void copy_in(const SlotCall& call, const Prefix& contents, int first, std::span<const Bytes> pages);
  void read_pages(const SlotCall& call, const Prefix& contents, FrameReader& reader);
  void compute_rest(const SlotCall& call, const Prefix& contents);

  Engine& engine_;
  Model& model_;
  const Fingerprinter& fingerprinter_;
  Options options_;
  PageMover mover_;
  int pages_per_errand_;
};

}  // namespace sluice
