#include "engine/disk/disk_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <stdexcept>

#include "engine/scheduling/scheduler.h"

namespace sluice {
namespace {

// A writer that falls this far behind skips the oldest prefixes.
constexpr size_t kMostUnwrittenTokens = size_t{1} << 20;

bool starts_with(const Prefix& whole, const Prefix& start) {
  return std::ranges::mismatch(whole.tokens, start.tokens).in2 == start.tokens.end() &&
         whole.page_domain() == start.page_domain();
}

std::function<void()> giving_up_at(const std::stop_token& stop) {
  return [stop] {
    if (stop.stop_requested()) throw std::runtime_error("the server is shutting down");
  };
}

}  // namespace

DiskCache::DiskCache(Engine& engine, Model& model, const Fingerprinter& fingerprinter, const Options& options)
    : engine_(engine),
      fingerprinter_(fingerprinter),
      mover_(engine, model),
      read_pages_(mover_.pages_in(options.read_bytes)),
      write_pages_(mover_.pages_in(options.write_bytes)),
      folder_(options.folder, options.limit_bytes, model.page_bytes()),
      reader_([this](const std::stop_token& stop) { read_fetches(stop); }),
      writer_([this](const std::stop_token& stop) { write_prefixes(stop); }) {
  attach(this);
}

DiskCache::~DiskCache() { attach(nullptr); }

bool DiskCache::flush(std::chrono::milliseconds patience) {
  std::unique_lock lock(queue_mutex_);
  return queues_changed_.wait_for(lock, patience, [&] { return unwritten_.empty() && !writing_; });
}

void DiskCache::erase(const Prefix& prefix) {
  if (prefix.tokens.empty()) return;
  const std::vector<std::string> names = names_of(prefix, [] {});
  const std::scoped_lock lock(folder_mutex_);
  folder_.erase(names);
}

void DiskCache::keep(Prefix prefix) {
  const std::scoped_lock lock(queue_mutex_);
  auto entry = std::ranges::find_if(unwritten_, [&](const Prefix& old) { return starts_with(prefix, old); });
  if (entry == unwritten_.end()) entry = unwritten_.emplace(entry);
  unwritten_tokens_ += prefix.tokens.size() - entry->tokens.size();
  *entry = std::move(prefix);
  for (; unwritten_tokens_ > kMostUnwrittenTokens && unwritten_.size() > 1; unwritten_.pop_front())
    unwritten_tokens_ -= unwritten_.front().tokens.size();
  queues_changed_.notify_all();
}

void DiskCache::fetch(SequenceId id, Prefix prefix, int first) {
  const std::scoped_lock lock(queue_mutex_);
  fetches_.push_back({.id = id, .prefix = std::move(prefix), .first = first});
  queues_changed_.notify_all();
}

void DiskCache::attach(PageArchive* archive) {
  const auto errand = [&](Scheduler& scheduler) {
    scheduler.set_archive(archive);
    return true;
  };
  try {
    engine_.run_errand(errand, [] {});
  } catch (const std::runtime_error&) {
    return;  // the engine has stopped, and calls nobody
  }
}

std::vector<std::string> DiskCache::names_of(const Prefix& prefix,
                                             const std::function<void()>& while_waiting) const {
  const Fingerprints& ours = fingerprinter_.wait(while_waiting);
  Hasher root;
  root.add(ours.weights).add(ours.numerics).add(Hasher().add(prefix.cache_domain).finish());
  for (const AdapterScale& adapter : prefix.adapters)
    root.add(ours.adapters.at(adapter.adapter)).add(std::as_bytes(std::span(&adapter.scale, 1)));
  return page_names(root.finish(), prefix.tokens);
}

// Each turn fills the buffer for the oldest fetches, and ends every fetch that has nothing to wait for.
void DiskCache::read_fetches(const std::stop_token& stop) {
  const auto while_waiting = giving_up_at(stop);
  std::list<Fetch> active;
  const auto errand = [&](Scheduler& scheduler) {
    for (Fetch& fetch : active) deliver(scheduler, fetch);
    return true;
  };
  while (!stop.stop_requested()) {
    std::unique_lock lock(queue_mutex_);
    if (!queues_changed_.wait(lock, stop, [&] { return !active.empty() || !fetches_.empty(); })) return;
    active.splice(active.end(), fetches_);
    lock.unlock();

    for (int room = read_pages_; Fetch & fetch : active) {
      try {
        if (fetch.names.empty()) fetch.names = names_of(fetch.prefix, while_waiting);
        read_pages(fetch, room);
      } catch (const std::exception& error) {
        spdlog::debug("a prompt is not read from disk: {}", error.what());
        fetch.ended = true;
      }
      room -= static_cast<int>(fetch.pages.size());
    }
    try {
      engine_.run_errand(errand, while_waiting);
    } catch (const std::exception&) {
      attach(nullptr);  // no sequence may be left waiting for this thread
      return;
    }
    active.remove_if([](const Fetch& fetch) { return fetch.ended; });
    for (Fetch& fetch : active) fetch.pages.clear();
  }
}

void DiskCache::read_pages(Fetch& fetch, int most) const {
  auto rest = std::span<const std::string>(fetch.names).subspan(fetch.first);
  for (; !rest.empty() && folder_.has(rest.front()); rest = rest.subspan(1)) {
    if (std::ssize(fetch.pages) == most) return;
    std::optional<Bytes> page = folder_.read(rest);
    if (!page) break;
    fetch.pages.push_back(std::move(*page));
  }
  fetch.ended = true;
}

void DiskCache::deliver(Scheduler& scheduler, Fetch& fetch) const {
  if (!scheduler.is_fetching(fetch.id)) {
    fetch.ended = true;
    return;
  }
  PrefixCache& cache = scheduler.cache();
  mover_.copy_in(cache, fetch.prefix, fetch.first, fetch.pages);
  const int expected = fetch.first + static_cast<int>(fetch.pages.size());
  // There may be more than that, if another fetch shares this one's start.
  fetch.first = static_cast<int>(cache.find(fetch.prefix.page_domain(), fetch.prefix.tokens).size());
  fetch.ended = fetch.ended || fetch.first < expected || fetch.first == std::ssize(fetch.names);
  if (fetch.ended) scheduler.end_fetch(fetch.id);
}

void DiskCache::write_prefixes(const std::stop_token& stop) {
  std::unique_lock lock(queue_mutex_);
  while (queues_changed_.wait(lock, stop, [&] { return !unwritten_.empty(); }) && !stop.stop_requested()) {
    const Prefix prefix = std::move(unwritten_.front());
    unwritten_.pop_front();
    unwritten_tokens_ -= prefix.tokens.size();
    writing_ = true;
    lock.unlock();
    try {
      write_missing_pages(prefix, giving_up_at(stop));
    } catch (const std::exception& error) {
      spdlog::debug("a prompt is not written to disk: {}", error.what());
    }
    lock.lock();
    writing_ = false;
    queues_changed_.notify_all();
  }
}

void DiskCache::write_missing_pages(const Prefix& prefix, const std::function<void()>& while_waiting) {
  const std::vector<std::string> names = names_of(prefix, while_waiting);
  const std::scoped_lock lock(folder_mutex_);
  const int end = folder_.use(names);
  for (int index = 0; index < end;) {
    const int most = std::min(end - index, folder_.failing() ? 1 : write_pages_);
    int missing = 0;
    while (missing < most && !folder_.has(names[index + missing])) ++missing;
    if (missing == 0) {
      ++index;
      continue;
    }
    const std::vector<Bytes> pages = mover_.copy_out(prefix, index, missing, while_waiting);
    if (pages.empty()) return;
    for (const Bytes& page : pages) {
      if (!folder_.write(names[index], index, page)) return;
      ++index;
    }
  }
}

}  // namespace sluice
