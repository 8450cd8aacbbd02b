#include "engine/slots/slot_store.h"

#include <sys/stat.h>

#include <algorithm>
#include <stdexcept>

#include "backends/resources.h"
#include "engine/files/faults.h"

namespace sluice {
namespace {

constexpr std::chrono::milliseconds kMoment{25};
constexpr size_t kLongestName = 255;

// How many of `tokens` lie in the first `pages`.
int tokens_in(int pages, std::span<const Token> tokens) {
  return std::min(pages * kPageTokens, static_cast<int>(tokens.size()));
}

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

Request request_for(const SlotCall& call, const SlotContents& contents) {
  Request request{.prompt = contents.tokens, .max_tokens = 1};
  request.adapters = contents.adapters;
  request.cache_domain = call.cache_domain;
  request.slot = call.slot;
  return request;
}

}  // namespace

SlotStore::SlotStore(Engine& engine, Model& model, Options options,
                     std::function<Fingerprints(const std::stop_token&)> fingerprint)
    : engine_(engine), model_(model), options_(std::move(options)) {
  std::error_code error;
  std::filesystem::create_directories(options_.folder, error);
  if (error) throw InputError("cannot keep slots in {}: {}", options_.folder.string(), error.message());
  std::packaged_task<Fingerprints(std::stop_token)> task(std::move(fingerprint));
  fingerprints_ = task.get_future();
  fingerprinter_ = std::jthread(std::move(task));
}

SlotTransfer SlotStore::save(const SlotCall& call, const std::string& name) {
  const std::filesystem::path path = path_of(call, name);
  if (std::filesystem::is_directory(path)) throw InputError("{} is a folder", name);
  SlotContents contents;
  when_idle(call, [&](Scheduler&, SlotContents& slot) { contents = slot; });

  const Fingerprints& ours = fingerprints(call);
  SlotHeader header{.weights = ours.weights, .numerics = ours.numerics, .tokens = contents.tokens};
  for (const auto [adapter, scale] : contents.adapters)
    header.adapters.push_back({ours.adapters[adapter], scale});

  mkdir(path.parent_path().c_str(), S_IRWXU);  // if it is needed and fails, so does the writer
  SlotWriter writer(path);
  writer.write_header(header);
  for (int first = 0; first * kPageTokens < std::ssize(contents.tokens); first += pages_per_errand()) {
    const std::vector<Bytes> pages = copy_out(call, contents, first);
    for (const Bytes& page : pages) writer.write_page(page);
    if (std::ssize(pages) < pages_per_errand()) break;
  }
  return {.tokens = contents.tokens.size(), .bytes = writer.finish()};
}

SlotTransfer SlotStore::restore(const SlotCall& call, const std::string& name) {
  SlotReader reader(path_of(call, name));
  SlotHeader header = reader.read_header();
  const Fingerprints& ours = fingerprints(call);
  if (header.weights != ours.weights) throw InputError("{} was saved from a model with other weights", name);
  SlotContents contents{.tokens = std::move(header.tokens),
                        .adapters = find_adapters(header.adapters, ours.adapters, name)};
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
    while (!reader.read_page().empty()) call.while_waiting();  // damage is reported all the same
  }
  compute_rest(call, contents);
  when_idle(call, [&](Scheduler&, SlotContents& slot) { slot = contents; });
  return {.tokens = contents.tokens.size(), .bytes = reader.size()};
}

size_t SlotStore::erase(const SlotCall& call) {
  size_t tokens = 0;
  when_idle(call, [&](Scheduler& scheduler, SlotContents& slot) {
    tokens = slot.tokens.size();
    scheduler.cache().forget(page_domain(call.cache_domain, slot.adapters), slot.tokens);
    slot = {};
  });
  return tokens;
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

const Fingerprints& SlotStore::fingerprints(const SlotCall& call) const {
  while (fingerprints_.wait_for(kMoment) != std::future_status::ready) call.while_waiting();
  return fingerprints_.get();
}

int SlotStore::pages_per_errand() const {
  return static_cast<int>(std::max<size_t>(1, options_.errand_bytes / model_.page_bytes()));
}

void SlotStore::when_idle(const SlotCall& call,
                          const std::function<void(Scheduler&, SlotContents&)>& action) {
  const auto errand = [&](Scheduler& scheduler) {
    SlotContents* contents = scheduler.idle_slot(call.slot, call.cache_domain);
    if (contents != nullptr) action(scheduler, *contents);
    return contents != nullptr;
  };
  engine_.run_errand(errand, call.while_waiting);
}

// An errand's worth of pages, or fewer if the tokens end or the cache has no more of them.
std::vector<Bytes> SlotStore::copy_out(const SlotCall& call, const SlotContents& contents, int first) {
  const auto tokens =
      std::span(contents.tokens).first(tokens_in(first + pages_per_errand(), contents.tokens));
  std::vector<Bytes> pages(pages_for(static_cast<int>(tokens.size())) - first, Bytes(model_.page_bytes()));
  const auto errand = [&](Scheduler& scheduler) {
    const std::vector<PageId> found =
        scheduler.cache().find(page_domain(call.cache_domain, contents.adapters), tokens);
    pages.resize(std::max<ptrdiff_t>(0, std::ssize(found) - first));
    for (int i = first; i < std::ssize(found); ++i) {
      model_.cache()->read_page(found[i], tokens_in(i + 1, tokens) - i * kPageTokens,
                                pages[i - first].data());
    }
    return true;
  };
  engine_.run_errand(errand, call.while_waiting);
  return pages;
}

void SlotStore::copy_in(const SlotCall& call, const SlotContents& contents, int first,
                        std::span<const Bytes> pages) {
  const int end = first + static_cast<int>(pages.size());
  const auto tokens = std::span(contents.tokens).first(tokens_in(end, contents.tokens));
  const auto fill = [&](int index, PageId page) {
    model_.cache()->write_page(page, pages[index - first].data());
  };
  const auto errand = [&](Scheduler& scheduler) {
    scheduler.cache().insert(page_domain(call.cache_domain, contents.adapters), tokens, first, fill);
    return true;
  };
  engine_.run_errand(errand, call.while_waiting);
}

void SlotStore::read_pages(const SlotCall& call, const SlotContents& contents, SlotReader& reader) {
  std::vector<Bytes> pages;
  int count = 0;
  for (Bytes page = reader.read_page(); !page.empty(); page = reader.read_page()) {
    if (page.size() != model_.page_bytes() || count * kPageTokens >= std::ssize(contents.tokens))
      reader.damaged();
    if (std::ssize(pages) == pages_per_errand()) {
      copy_in(call, contents, count - pages_per_errand(), pages);
      pages.clear();
    }
    pages.push_back(std::move(page));
    ++count;
  }
  copy_in(call, contents, count - static_cast<int>(pages.size()), pages);
}

// As an ordinary request, which shares its steps with everyone else's.
void SlotStore::compute_rest(const SlotCall& call, const SlotContents& contents) {
  bool complete = false;
  const auto errand = [&](Scheduler& scheduler) {
    const auto found =
        scheduler.cache().find(page_domain(call.cache_domain, contents.adapters), contents.tokens);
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
