// Saves slots to a folder, restores them and erases them. Any number of threads may use it at once.
//
// Files are read and written on the caller's thread. The engine's only copies pages, a few between one
// step and the next, and no page is held meanwhile: if some are evicted, they are computed again.
// So a restore always ends with the same bits in the cache as a prompt would have left.
#pragma once

#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <thread>

#include "engine/engine.h"
#include "engine/scheduling/scheduler.h"
#include "engine/slots/fingerprints.h"
#include "engine/slots/slot_file.h"

namespace sluice {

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
  };

  // The engine and its model must outlive the store. `fingerprint` runs on a thread of its own, and only
  // the first save or restore may have to wait for it. Throws InputError if the folder is of no use.
  SlotStore(Engine& engine, Model& model, Options options,
            std::function<Fingerprints(const std::stop_token&)> fingerprint);

  // Each waits while the slot runs a request of the caller's domain. A bad name or file is an InputError.
  SlotTransfer save(const SlotCall& call, const std::string& name);
  SlotTransfer restore(const SlotCall& call, const std::string& name);
  // Returns how many tokens the slot had.
  size_t erase(const SlotCall& call);

 private:
  std::filesystem::path path_of(const SlotCall& call, const std::string& name) const;
  const Fingerprints& fingerprints(const SlotCall& call) const;
  int pages_per_errand() const;
  void when_idle(const SlotCall& call, const std::function<void(Scheduler&, SlotContents&)>& action);

  std::vector<Bytes> copy_out(const SlotCall& call, const SlotContents& contents, int first);
  void copy_in(const SlotCall& call, const SlotContents& contents, int first, std::span<const Bytes> pages);
  void read_pages(const SlotCall& call, const SlotContents& contents, SlotReader& reader);
  void compute_rest(const SlotCall& call, const SlotContents& contents);

  Engine& engine_;
  Model& model_;
  Options options_;
  std::shared_future<Fingerprints> fingerprints_;
  std::jthread fingerprinter_;
};

}  // namespace sluice
