#include "server/hub/cache.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/error.h"
#include "engine/files/json_file.h"
#include "engine/files/text_file.h"
#include "server/hub/http_client.h"
#include "server/hub/open_file.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

namespace fs = std::filesystem;

constexpr int kManifestVersion = 1;

std::string folder_name(std::string repository) {
  return "models--" + repository.replace(repository.find('/'), 1, "--");
}

std::string manifest_name(const ModelName& name) {
  if (name.file.empty() && name.quant.empty()) return "default.json";
  std::string request = encode_path(name.file.empty() ? "quant-" + name.quant : "file-" + name.file);
  std::ranges::replace(request, '/', '+');
  return request + ".json";
}

bool has_size(const fs::path& path, uint64_t size) {
  std::error_code error;
  return fs::file_size(path, error) == size && !error;
}

// A reader sees the old text or the new, never a part.
void replace_file(const fs::path& path, std::string_view text, const fs::path& scratch_folder) {
  OpenFile file(scratch_folder / fmt::format("{:08x}.incomplete", std::random_device()()));
  file.append(text);
  fs::create_directories(path.parent_path());
  file.move_to(path);
}

}  // namespace

Cache::Cache(const fs::path& root, const ModelName& name)
    : folder_(fs::absolute(root) / folder_name(name.repository)),
      locks_(folder_.parent_path() / ".locks" / folder_.filename()),
      manifest_(folder_ / "sluice" / manifest_name(name)) {}

fs::path Cache::snapshot_path(const std::string& commit, const std::string& path) const {
  if (!is_safe_path(path)) throw InputError("the hub lists an unsafe file name: '{}'", printable(path));
  return folder_ / "snapshots" / commit / path;
}

fs::path Cache::blob_path(const File& file) const {
  if (!is_etag(file.etag)) throw InputError("the hub gives no valid checksum for {}", printable(file.path));
  return folder_ / "blobs" / file.etag;
}

fs::path Cache::lock_path(const File& file) const { return locks_ / blob_path(file).filename() += ".lock"; }

fs::path Cache::model_path(const Manifest& manifest) const {
  if (manifest.choice.entry.empty()) return folder_ / "snapshots" / manifest.commit;
  return snapshot_path(manifest.commit, manifest.choice.entry);
}

bool Cache::link(const std::string& commit, const File& file) const {
  const fs::path entry = snapshot_path(commit, file.path);
  if (has_size(entry, file.size)) return true;
  const fs::path blob = blob_path(file);
  if (!has_size(blob, file.size)) return false;
  fs::create_directories(entry.parent_path());
  const auto linked = [&] {
    std::error_code ignored;  // another process may have just made the same link
    fs::create_symlink(blob.lexically_relative(entry.parent_path()), entry, ignored);
    return has_size(entry, file.size);
  };
  if (linked()) return true;
  fs::remove(entry);
  // On a file system without links, the entry is the file itself.
  if (!linked()) fs::rename(blob, entry);
  return true;
}

std::optional<Manifest> Cache::read_manifest() const try {
  const auto stored = read_json_file(manifest_);
  if (stored.at("version") != kManifestVersion) return std::nullopt;
  Manifest manifest{.commit = stored.at("commit"), .choice = {.entry = stored.at("entry"), .files = {}}};
  if (!is_commit(manifest.commit)) return std::nullopt;
  for (const auto& file : stored.at("files")) {
    manifest.choice.files.push_back(
        {.path = file.at("path"), .size = file.at("size"), .etag = file.at("etag")});
    if (!link(manifest.commit, manifest.choice.files.back())) return std::nullopt;
  }
  return manifest;
} catch (const std::exception&) {
  return std::nullopt;  // absent or damaged: the hub or the snapshot can say the same again
}

void Cache::write_manifest(const Manifest& manifest) const {
  nlohmann::ordered_json stored = {
      {"version", kManifestVersion}, {"commit", manifest.commit}, {"entry", manifest.choice.entry}};
  for (const File& file : manifest.choice.files) {
    stored["files"].push_back({{"path", file.path}, {"size", file.size}, {"etag", file.etag}});
  }
  // huggingface_hub takes any file in refs/ for a branch, so the new text is written elsewhere first.
  replace_file(folder_ / "refs/main", manifest.commit, manifest_.parent_path());
  replace_file(manifest_, stored.dump(2) + "\n", manifest_.parent_path());
}

Snapshot Cache::main_snapshot() const {
  if (!fs::exists(folder_ / "refs/main")) return {};
  Snapshot snapshot{.commit = std::string(trim(read_text_file(folder_ / "refs/main"))), .files = {}};
  const fs::path folder = folder_ / "snapshots" / snapshot.commit;
  if (!is_commit(snapshot.commit) || !fs::is_directory(folder)) return {};
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (!entry.is_regular_file()) continue;
    snapshot.files.push_back(
        {.path = entry.path().lexically_relative(folder).string(), .size = entry.file_size(), .etag = ""});
  }
  return snapshot;
}

}  // namespace sluice::hub
