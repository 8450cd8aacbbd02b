#include "server/hub/partial_file.h"

#include <fmt/ranges.h>

#include <array>
#include <utility>
#include <vector>

#include "engine/error.h"
#include "server/hub/progress.h"

namespace sluice::hub {

PartialFile::PartialFile(std::filesystem::path blob, File expected, const Interruption& interruption)
    : blob_(std::move(blob)), expected_(std::move(expected)), file_(blob_.string() + ".incomplete") {
  start_hash();
  std::vector<char> buffer(1 << 20);
  for (auto bytes = file_.read(0, buffer); !bytes.empty(); bytes = file_.read(size_, buffer)) {
    interruption.check();
    hash(bytes);
  }
  if (size_ > expected_.size) clear();

  const uint64_t available = std::filesystem::space(blob_.parent_path()).available;
  if (expected_.size - size_ > available) {
    throw InputError(
        "not enough disk space for {}: it needs {}, and {} has {} free (HF_HOME moves the cache)",
        expected_.path, format_bytes(expected_.size - size_), blob_.parent_path().string(),
        format_bytes(available));
  }
}

void PartialFile::append(std::string_view bytes) {
  file_.append(bytes);
  hash(bytes);
}

void PartialFile::clear() {
  file_.clear();
  start_hash();
}

bool PartialFile::matches_etag() {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned length = 0;
  EVP_DigestFinal_ex(hash_.get(), digest.data(), &length);
  return fmt::format("{:02x}", fmt::join(digest.begin(), digest.begin() + length, "")) == expected_.etag;
}

void PartialFile::start_hash() {
  const bool is_git_blob = expected_.etag.size() == 40;
  EVP_DigestInit_ex(hash_.get(), is_git_blob ? EVP_sha1() : EVP_sha256(), nullptr);
  if (is_git_blob) hash(fmt::format("blob {}", expected_.size) + '\0');
  size_ = 0;
}

void PartialFile::hash(std::string_view bytes) {
  EVP_DigestUpdate(hash_.get(), bytes.data(), bytes.size());
  size_ += bytes.size();
}

}  // namespace sluice::hub
