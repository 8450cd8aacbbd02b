#include "server/hub/hub.h"

#include <spdlog/spdlog.h>

#include <optional>

#include "engine/error.h"
#include "server/hub/cache.h"
#include "server/hub/environment.h"
#include "server/hub/hub_client.h"
#include "server/hub/open_file.h"

namespace sluice {
namespace hub {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

// How long the hub may take to list a model that another program has already cached.
constexpr std::chrono::milliseconds kGlance{1500};

class Fetch {
 public:
  explicit Fetch(const HubRequest& request)
      : request_(request),
        name_(parse_model_name(request.model, request.file)),
        cache_(cache_from_environment(), name_),
        interruption_(request.interrupted) {}

  fs::path run() const {
    const bool offline = request_.offline || offline_from_environment();
    std::optional<Manifest> cached = cache_.read_manifest();
    if (cached && (offline || !request_.update)) return cache_.model_path(*cached);
    if (offline) return cache_.model_path(choose_offline());
    if (!cached) cached = try_choose_cached();

    // A snapshot with no manifest may lack an optional file, which only the hub can tell.
    auto deadline = cached && !request_.update ? Clock::now() + kGlance : Clock::time_point::max();
    const Interruption until_deadline([&] {
      if (Clock::now() > deadline) throw InputError("the hub is slow to answer");
      return request_.interrupted();
    });
    HubClient client(connection_from_environment(request_.token), name_.repository, until_deadline);
    Snapshot newest;
    try {
      newest = client.list();
    } catch (const InputError& error) {
      if (!cached) throw;
      spdlog::warn("{}; using the cached copy", error.what());
      return cache_.model_path(*cached);
    }
    deadline = Clock::time_point::max();
    return cache_.model_path(download(client, newest));
  }

 private:
  Manifest choose_cached(const Snapshot& snapshot) const {
    const auto locate = [&](const File& file) { return cache_.snapshot_path(snapshot.commit, file.path); };
    return {.commit = snapshot.commit, .choice = choose_files(name_, snapshot.files, locate)};
  }

  std::optional<Manifest> try_choose_cached() const try {
    return choose_cached(cache_.main_snapshot());
  } catch (const InputError&) {
    return std::nullopt;
  }

  Manifest choose_offline() const {
    const Snapshot snapshot = cache_.main_snapshot();
    if (snapshot.files.empty()) {
      throw InputError("{} is not in the cache at {}, and offline mode forbids downloading it",
                       name_.repository, cache_from_environment().string());
    }
    try {
      return choose_cached(snapshot);
    } catch (const InputError& error) {
      throw InputError("offline mode is on, and the cached copy of {}", error.what());
    }
  }

  Manifest download(HubClient& client, const Snapshot& snapshot) const {
    const auto obtain = [&](const File& file) { return obtain_file(client, snapshot.commit, file); };
    Manifest manifest{.commit = snapshot.commit, .choice = choose_files(name_, snapshot.files, obtain)};
    for (const File& file : manifest.choice.files) obtain(file);
    try {
      cache_.write_manifest(manifest);
    } catch (const std::runtime_error& error) {  // a read-only cache that has every file is still of use
      spdlog::warn("the next start will ask the hub again: {}", error.what());
    }
    return manifest;
  }

  fs::path obtain_file(HubClient& client, const std::string& commit, const File& file) const {
    fs::path path = cache_.snapshot_path(commit, file.path);
    // A gated repository may withhold its hashes, and then the reason is what the user needs.
    if (!is_etag(file.etag)) client.check_access(commit, file);
    if (cache_.link(commit, file)) return path;

    OpenFile lock(cache_.lock_path(file));
    if (!lock.try_lock()) {
      spdlog::info("waiting for another process that is downloading {}", file.path);
      while (!lock.try_lock()) interruption_.sleep(Interruption::kInterval);
    }
    if (cache_.link(commit, file)) return path;
    PartialFile partial(cache_.blob_path(file), file, interruption_);
    client.download(commit, file, partial);
    partial.finish();
    cache_.link(commit, file);
    return path;
  }

  const HubRequest& request_;
  ModelName name_;
  Cache cache_;
  Interruption interruption_;
};

}  // namespace
}  // namespace hub

std::filesystem::path fetch_model(const HubRequest& request) try {
  return hub::Fetch(request).run();
} catch (const std::filesystem::filesystem_error& error) {
  throw InputError("cannot use {} for the model cache: {} (HF_HOME moves the cache)", error.path1().string(),
                   error.code().message());
}

}  // namespace sluice
