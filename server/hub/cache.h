// One repository's folder in the Hugging Face cache. All but the last entry are huggingface_hub's layout:
//
//   blobs/<etag>                 a file's content; it gets this name only when whole and checked
//   snapshots/<commit>/<path>    a relative link to a blob
//   refs/main                    the commit last fetched
//   ../.locks/<folder>/<etag>.lock
//   sluice/<request>.json        a manifest: the commit, files and ETags that answered one request
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "server/hub/file_choice.h"
#include "server/hub/repository.h"

namespace sluice::hub {

struct Manifest {
  std::string commit;
  Choice choice;
};

class Cache {
 public:
  Cache(const std::filesystem::path& root, const ModelName& name);

  // These throw if the hub's path or ETag could lead outside the cache.
  std::filesystem::path snapshot_path(const std::string& commit, const std::string& path) const;
  std::filesystem::path blob_path(const File& file) const;
  std::filesystem::path lock_path(const File& file) const;
  std::filesystem::path model_path(const Manifest& manifest) const;

  // Whether the snapshot has the file, after linking it there if only its blob is present.
  bool link(const std::string& commit, const File& file) const;

  // The manifest of this request, if we can read it and all its files are still here.
  std::optional<Manifest> read_manifest() const;
  // Also points refs/main at the manifest's commit.
  void write_manifest(const Manifest& manifest) const;

  // The files, without ETags, that any program has fetched of the commit in refs/main.
  Snapshot main_snapshot() const;

 private:
  std::filesystem::path folder_;
  std::filesystem::path locks_;
  std::filesystem::path manifest_;
};

}  // namespace sluice::hub
