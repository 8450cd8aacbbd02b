// Keeps the prompt cache's whole pages in a folder, so that they outlast eviction and the process.
//
// One thread reads files and another writes them. The engine's only copies pages, a buffer's worth between
// one step and the next, so a slow disk holds up no sequence but one that waits for its own prefix. A page
// that is evicted before its turn to be written, or that cannot be read, is just computed again.
#pragma once

#include <chrono>
#include <condition_variable>
#include <filesystem>
#include <list>
#include <mutex>
#include <thread>

#include "engine/disk/page_folder.h"
#include "engine/scheduling/prefix.h"
#include "engine/slots/fingerprints.h"
#include "engine/slots/page_mover.h"

namespace sluice {

class DiskCache : private PageArchive {
 public:
  struct Options {
    std::filesystem::path folder;
    size_t limit_bytes = 0;
    // The buffers, of a page at least. The writer's keeps up with a step of prompt on most models.
    size_t read_bytes = size_t{32} << 20;
    size_t write_bytes = size_t{64} << 20;
  };

  // How long a server that is asked to stop goes on writing.
  static constexpr std::chrono::seconds kLastFlush{2};

  // All that it is given must outlive it. Throws InputError if the options are of no use.
  DiskCache(Engine& engine, Model& model, const Fingerprinter& fingerprinter, const Options& options);
  ~DiskCache() override;

  // Waits until there is nothing left to write. Returns false if that takes too long.
  bool flush(std::chrono::milliseconds patience);

  // Removes the pages of a prefix, save those that other pages follow. Drop them from memory first, or
  // they may be written again.
  void erase(const Prefix& prefix);

 private:
  struct Fetch {
    SequenceId id = 0;
    Prefix prefix;
    int first = 0;                     // the index of the first page that the cache lacks
    std::vector<std::string> names{};  // of all the pages, once the reader has come to it
    std::vector<Bytes> pages{};        // read, from `first` on, and not yet in the cache
    bool ended = false;                // no more will be read
  };

  void keep(Prefix prefix) override;
  void fetch(SequenceId id, Prefix prefix, int first) override;

  void attach(PageArchive* archive);
  std::vector<std::string> names_of(const Prefix& prefix, const std::function<void()>& while_waiting) const;

  void read_fetches(const std::stop_token& stop);
  void read_pages(Fetch& fetch, int most) const;
  void deliver(Scheduler& scheduler, Fetch& fetch) const;

  void write_prefixes(const std::stop_token& stop);
  void write_missing_pages(const Prefix& prefix, const std::function<void()>& while_waiting);

  Engine& engine_;
  const Fingerprinter& fingerprinter_;
  PageMover mover_;
  int read_pages_;
  int write_pages_;

  std::mutex folder_mutex_;  // for changing it; held from when pages are copied until they are written
  PageFolder folder_;

  std::mutex queue_mutex_;  // guards the next four, and is never held while waiting
  std::list<Fetch> fetches_;
  std::list<Prefix> unwritten_;
  size_t unwritten_tokens_ = 0;
  bool writing_ = false;
  std::condition_variable_any queues_changed_;

  std::jthread reader_;
  std::jthread writer_;
};

}  // namespace sluice
