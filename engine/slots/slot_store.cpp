#include "engine/slots/slot_store.h"

#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "engine/disk/disk_cache.h"
#include "engine/files/faults.h"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds kMoment{25};
constexpr size_t kLongestName = 255;

// In the file's order, which the server's may not be. An adapter may have been loaded twice.
std::vector<AdapterScale> find_adapters(const std::vector<SavedAdapter>& saved,
                                        const std::vector<Digest>& loaded, const std::string& name) {
  std::multimap<Digest, int> unused;
  for (int i = 0; i < std::ssize(loaded); ++i) unused.emplace(loaded[i], i);
  std::vector<AdapterScale> adapters;
  for (const auto& [fingerprint, scale] : saved) {
    const auto found = unused.lower_bound(fingerprint);
    if (found == unused.end() || found->first != fingerprint) {
      throw InputError("{} was saved with a LoRA adapter that is not loaded", name);
    }
    adapters.push_back({found->second, scale});
    unused.erase(found);
  }
  return adapters;
}

Request request_for(const SlotCall& call, const Prefix& contents) {
  Request request{.prompt = contents.tokens, .max_tokens = 1};
  request.adapters = contents.adapters;
  request.cache_domain = call.cache_domain;
  request.slot = call.slot;
  return request;
}

}  // namespace

SlotStore::SlotStore(Engine& engine, Model& model, const Fingerprinter& fingerprinter, Options options)
    : engine_(engine),
      model_(model),
      fingerprinter_(fingerprinter),
      options_(std::move(options)),
      mover_(engine, model),
      pages_per_errand_(mover_.pages_in(options_.errand_bytes)) {
  std::error_code error;
  std::filesystem::create_directories(options_.folder, error);
  if (error) throw InputError("cannot keep slots in {}: {}", options_.folder.string(), error.message());
}

SlotTransfer SlotStore::save(const SlotCall& call, const std::string& name) {
  const std::filesystem::path path = path_of(call, name);
  if (std::filesystem::is_directory(path)) throw InputError("{} is a folder", name);
  Prefix contents;
  when_idle(call, [&](Scheduler&, Prefix& slot) { contents = slot; });

  const Fingerprints& ours = fingerprinter_.wait(call.while_waiting);
  SlotHeader header{.weights = ours.weights, .numerics = ours.numerics, .tokens = contents.tokens};
  for (const auto [adapter, scale] : contents.adapters)
    header.adapters.push_back({ours.adapters[adapter], scale});

  mkdir(path.parent_path().c_str(), S_IRWXU);  // if it is needed and fails, so does the writer
  FrameWriter writer(path, kSlotFormat);
  write_slot_header(writer, header);
  for (int first = 0; first * kPageTokens < std::ssize(contents.tokens); first += pages_per_errand_) {
    const std::vector<Bytes> pages = mover_.copy_out(contents, first, pages_per_errand_, call.while_waiting);
    for (const Bytes& page : pages) writer.write_frame(page);
    if (std::ssize(pages) < pages_per_errand_) break;
  }
  return {.tokens = contents.tokens.size(), .bytes = writer.finish(FrameWriter::PowerCut::spares_it)};
}

SlotTransfer SlotStore::restore(const SlotCall& call, const std::string& name) {
  FrameReader reader(path_of(call, name), kSlotFormat);
  SlotHeader header = read_slot_header(reader);
  const Fingerprints& ours = fingerprinter_.wait(call.while_waiting);
  if (header.weights != ours.weights) throw InputError("{} was saved from a model with other weights", name);
  Prefix contents{.cache_domain = call.cache_domain,
                  .adapters = find_adapters(header.adapters, ours.adapters, name),
                  .tokens = std::move(header.tokens)};
  // Adapters that are added in another order round differently.
  const bool same_bits = header.numerics == ours.numerics &&
                         std::ranges::is_sorted(contents.adapters, {}, &AdapterScale::adapter);
  std::ranges::sort(contents.adapters, {}, &AdapterScale::adapter);
  if (!contents.tokens.empty()) {
    naming_file(name, [&] {
      validate(request_for(call, contents), model_.vocabulary_size(), engine_.context_tokens());
    });
  }

  if (same_bits) {
    read_pages(call, contents, reader);
  } else {
    while (!reader.read_frame().empty()) call.while_waiting();  // damage is reported all the same
  }
  compute_rest(call, contents);
  when_idle(call, [&](Scheduler&, Prefix& slot) { slot = contents; });
  return {.tokens = contents.tokens.size(), .bytes = reader.size()};
}

size_t SlotStore::erase(const SlotCall& call) {
  Prefix erased;
  when_idle(call, [&](Scheduler& scheduler, Prefix& slot) {
    scheduler.cache().forget(slot.page_domain(), slot.tokens);
    erased = std::exchange(slot, {.cache_domain = call.cache_domain});
  });
  if (options_.disk_cache != nullptr) options_.disk_cache->erase(erased);
  return erased.tokens.size();
}

// Names that start with a dot are kept for unfinished files, and two of them are folders.
std::filesystem::path SlotStore::path_of(const SlotCall& call, const std::string& name) const {
  const auto is_special = [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == '\\'; };
  if (name.empty() || name.size() > kLongestName || name.starts_with('.') ||
      std::ranges::any_of(name, is_special)) {
    throw InputError(
        "invalid filename {}: it must have 1 to {} bytes, no slash or control character, and no dot first",
        excerpt(name), kLongestName);
  }
  return options_.folder / call.subfolder / name;
}

void SlotStore::when_idle(const SlotCall& call, const std::function<void(Scheduler&, Prefix&)>& action) {
  const auto errand = [&](Scheduler& scheduler) {
    Prefix* contents = scheduler.idle_slot(call.slot, call.cache_domain);
    if (contents != nullptr) action(scheduler, *contents);
    return contents != nullptr;
  };
  engine_.run_errand(errand, call.while_waiting);
}

void SlotStore::copy_in(const SlotCall& call, const Prefix& contents, int first,
                        std::span<const Bytes> pages) {
  const auto errand = [&](Scheduler& scheduler) {
    mover_.copy_in(scheduler.cache(), contents, first, pages);
    return true;
  };
  engine_.run_errand(errand, call.while_waiting);
}

void SlotStore::read_pages(const SlotCall& call, const Prefix& contents, FrameReader& reader) {
  std::vector<Bytes> pages;
  int count = 0;
  for (Bytes page = reader.read_frame(); !page.empty(); page = reader.read_frame()) {
    if (page.size() != model_.page_bytes() || count * kPageTokens >= std::ssize(contents.tokens))
      reader.damaged();
    if (std::ssize(pages) == pages_per_errand_) {
      copy_in(call, contents, count - pages_per_errand_, pages);
      pages.clear();
    }
    pages.push_back(std::move(page));
    ++count;
  }
  copy_in(call, contents, count - static_cast<int>(pages.size()), pages);
}

// As an ordinary request, which shares its steps with everyone else's.
void SlotStore::compute_rest(const SlotCall& call, const Prefix& contents) {
  bool complete = false;
  const auto errand = [&](Scheduler& scheduler) {
    const auto found = scheduler.cache().find(contents.page_domain(), contents.tokens);
    complete = std::ssize(found) * kPageTokens >= std::ssize(contents.tokens);
    return true;
  };
  engine_.run_errand(errand, call.while_waiting);
  if (complete) return;

  RequestHandle handle = engine_.submit(request_for(call, contents));
  for (std::optional<Event> event; !event || !std::holds_alternative<Finished>(*event);
       event = handle.next(kMoment)) {
    if (event && std::holds_alternative<Failed>(*event))
      throw std::runtime_error(std::get<Failed>(*event).message);
    call.while_waiting();
  }
}

}  // namespace sluice
