// What a repository on the hub holds. Its paths and hashes come from a server and become file names here,
// so each is checked by one of these predicates before the cache uses it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace sluice::hub {

struct File {
  std::string path;
  uint64_t size = 0;
  std::string etag;  // the content's SHA-256 for a large file, and git's SHA-1 of it for a small one
};

struct Snapshot {
  std::string commit;
  std::vector<File> files;
};

// What the user asked for, as in "owner/repo:quant" and --hf-file.
struct ModelName {
  std::string repository;
  std::string quant;  // lower case; empty for the default
  std::string file;
};

ModelName parse_model_name(std::string_view model, std::string file);

bool is_commit(std::string_view text);
bool is_etag(std::string_view text);
// Relative, with no "." or ".." part and no control character.
bool is_safe_path(std::string_view path);

}  // namespace sluice::hub
