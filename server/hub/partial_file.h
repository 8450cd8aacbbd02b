// A blob on its way down, kept as <blob>.incomplete and hashed as it grows. It starts with whatever an
// earlier run left. The caller holds the blob's lock.
#pragma once

#include <openssl/evp.h>

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "server/hub/interruption.h"
#include "server/hub/open_file.h"
#include "server/hub/repository.h"

namespace sluice::hub {

class PartialFile {
 public:
  // Throws if the disk has no room for the rest of `expected`.
  PartialFile(std::filesystem::path blob, File expected, const Interruption& interruption);

  uint64_t size() const { return size_; }
  void append(std::string_view bytes);
  void clear();
  // Ends the hash: only clear() or finish() may follow.
  bool matches_etag();
  // Gives the blob its final name.
  void finish() { file_.move_to(blob_); }

 private:
  void start_hash();
  void hash(std::string_view bytes);

  std::filesystem::path blob_;
  File expected_;
  OpenFile file_;
  uint64_t size_ = 0;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> hash_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace sluice::hub
