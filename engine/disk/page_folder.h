// Whole pages as files, one each, under a limit in bytes. docs/prompt-cache.md has the format.
//
// - A page is named for a hash of all that decides its bits, so a shared prefix is stored once, and a
//   page from another model is never looked for.
// - A file's time is that of its last use, and a little before its parent's, so the oldest is a leaf.
// - Any server may read and remove pages. Only the one that holds the lock writes and evicts them.
// - Only files with names of our own making are ever counted or removed.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/slots/frame_file.h"
#include "engine/token.h"

namespace sluice {

// The names of the whole pages of `tokens`. `root` stands for everything else that decides their bits.
std::vector<std::string> page_names(const Digest& root, std::span<const Token> tokens);

// The const methods may be called at any time, and the others by one thread at a time. Trouble with the
// disk is logged once, and costs only pages.
class PageFolder {
 public:
  // Keeps to a subfolder of `parent`. Throws InputError if that or the limit is of no use.
  PageFolder(const std::filesystem::path& parent, size_t limit_bytes, size_t page_bytes);

  bool has(const std::string& name) const;
  // The first of these pages, each of which follows the one before. If it is damaged they are all removed,
  // since they will all be computed, and the others may be damaged too.
  std::optional<Bytes> read(std::span<const std::string> names) const;

  // Marks a prefix as the most recently used. Returns how many of its pages may be written.
  int use(std::span<const std::string> names);
  // Writes page `index` of that prefix, if it can.
  bool write(const std::string& name, int index, std::span<const std::byte> page);
  // Whether the last write failed.
  bool failing() const { return failing_; }
  // Removes the pages of a prefix, save those that other pages follow.
  void erase(std::span<const std::string> names);

 private:
  using Time = std::filesystem::file_time_type;

  struct File {
    Time used;
    size_t bytes = 0;
  };

  void create() const;
  bool claim();
  void take_stock();
  std::vector<std::string> list() const;
  void stamp(const std::string& name, int index, size_t bytes);
  void enter(const std::string& name, File file);
  void forget(const std::string& name);
  void make_room(size_t bytes);
  void remove(const std::string& name) const;
  void report(const std::string& trouble);

  std::filesystem::path path_;
  size_t limit_bytes_;
  size_t page_bytes_;
  size_t file_bytes_;
  FileStream lock_{nullptr, std::fclose};  // null unless we hold it
  bool failing_ = false;
  std::set<std::string> reported_;

  // As far as the lock's holder knows. What others remove is counted until it is evicted or written again.
  std::map<std::string, File> files_;
  std::set<std::pair<Time, std::string>> by_age_;
  size_t bytes_ = 0;
  Time last_use_ = Time::min();
};

}  // namespace sluice
