#include "engine/disk/page_folder.h"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>

#include "backends/pages.h"
#include "engine/error.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr FrameFormat kPageFormat{.magic = "SLUIPAGE", .version = 1, .noun = "page"};
constexpr std::string_view kSubfolder = "sluice-prompts";

// A name is the start of the parent's hash, a dash, the page's own hash and a suffix.
constexpr size_t kParentDigits = 16;
constexpr size_t kOwnDigits = 2 * sizeof(Digest);
constexpr std::string_view kSuffix = ".page";
constexpr size_t kNameBytes = kParentDigits + 1 + kOwnDigits + kSuffix.size();

// Each page of a prefix is dated a nanosecond before its parent, so uses must be further apart.
constexpr std::chrono::milliseconds kTimeBetweenUses{1};

std::string hexadecimal(const Digest& digest) { return fmt::format("{:02x}", fmt::join(digest, "")); }

bool is_page_name(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  return name.size() == kNameBytes && name.find_first_not_of(kDigits) == kParentDigits &&
         name[kParentDigits] == '-' && name.ends_with(kSuffix) &&
         name.find_first_not_of(kDigits, kParentDigits + 1) == kNameBytes - kSuffix.size();
}

bool is_unfinished_name(std::string_view name) {
  return name.starts_with(kUnfinishedPrefix) && name.size() == kUnfinishedPrefix.size() + 6;
}

void require(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

std::string cannot_write(const std::system_error& error) {
  return fmt::format("cannot be written to ({})", error.code().message());
}

}  // namespace

std::vector<std::string> page_names(const Digest& root, std::span<const Token> tokens) {
  std::vector<std::string> names;
  Digest hash =
      Hasher().add(fmt::format("{} {}\n", kPageFormat.magic, kPageFormat.version)).add(root).finish();
  for (; tokens.size() >= kPageTokens; tokens = tokens.subspan(kPageTokens)) {
    const std::string parent = hexadecimal(hash).substr(0, kParentDigits);
    hash = Hasher().add(hash).add(std::as_bytes(tokens.first(kPageTokens))).finish();
    names.push_back(fmt::format("{}-{}{}", parent, hexadecimal(hash), kSuffix));
  }
  return names;
}

PageFolder::PageFolder(const fs::path& parent, size_t limit_bytes, size_t page_bytes)
    : path_(parent / kSubfolder),
      limit_bytes_(limit_bytes),
      page_bytes_(page_bytes),
      file_bytes_(kPageFormat.file_bytes(2, kNameBytes + page_bytes)) {
  if (limit_bytes_ < file_bytes_) {
    throw InputError("the prompt cache on disk needs at least {} MiB, for one page", (file_bytes_ >> 20) + 1);
  }
  struct stat status{};
  if (lstat(path_.c_str(), &status) == 0 ? !S_ISDIR(status.st_mode) || status.st_uid != geteuid()
                                         : errno == ENOTDIR) {
    throw InputError("cannot keep prompts in {}: it must be a folder that this user owns, and not a link",
                     path_.string());
  }
  claim();
}

bool PageFolder::has(const std::string& name) const {
  std::error_code ignored;
  return fs::is_regular_file(fs::symlink_status(path_ / name, ignored));
}

std::optional<Bytes> PageFolder::read(std::span<const std::string> names) const {
  const std::string& name = names.front();
  try {
    FrameReader reader(path_ / name, kPageFormat);
    if (!std::ranges::equal(reader.read_frame(), std::as_bytes(std::span(name)))) reader.damaged();
    Bytes page = reader.read_frame();
    if (page.size() != page_bytes_ || !reader.read_frame().empty()) reader.damaged();
    return page;
  } catch (const InputError& error) {
    if (!has(name)) return std::nullopt;  // evicted just now
    spdlog::warn("dropping a page from {}, and computing its tokens again: {}", path_.string(), error.what());
    for (const std::string& dropped : names) remove(dropped);
    return std::nullopt;
  }
}

int PageFolder::use(std::span<const std::string> names) {
  if (!claim()) return 0;
  last_use_ = std::max(Time::clock::now(), last_use_ + kTimeBetweenUses);
  for (int index = 0; index < std::ssize(names); ++index) {
    if (const auto file = files_.find(names[index]); file != files_.end())
      stamp(names[index], index, file->second.bytes);
  }
  // With more, a prefix would evict its own start.
  return static_cast<int>(std::min(names.size(), limit_bytes_ / file_bytes_));
}

bool PageFolder::write(const std::string& name, int index, std::span<const std::byte> page) {
  forget(name);
  make_room(file_bytes_);
  try {
    FrameWriter writer(path_ / name, kPageFormat);
    writer.write_frame(std::as_bytes(std::span(name)));
    writer.write_frame(page);
    stamp(name, index, writer.finish(FrameWriter::PowerCut::may_damage_it));
    failing_ = false;
  } catch (const std::system_error& error) {
    report(cannot_write(error));
    failing_ = true;
  }
  return !failing_;
}

void PageFolder::erase(std::span<const std::string> names) {
  std::map<std::string, int> children;  // by the start of their parent's hash
  for (const std::string& name : list()) {
    if (is_page_name(name)) ++children[name.substr(0, kParentDigits)];
  }
  for (; !names.empty(); names = names.first(names.size() - 1)) {
    const std::string& name = names.back();
    if (children[name.substr(kParentDigits + 1, kParentDigits)] > 0) return;
    if (has(name)) --children[name.substr(0, kParentDigits)];
    remove(name);
    forget(name);
  }
}

void PageFolder::create() const {
  fs::create_directories(path_.parent_path());
  require(mkdir(path_.c_str(), S_IRWXU) == 0 || errno == EEXIST);
  fs::permissions(path_, fs::perms::group_all | fs::perms::others_all, fs::perm_options::remove);
}

// Tried before each use, since the other server may have gone, or the user may have deleted the folder.
bool PageFolder::claim() {
  struct stat status{};
  if (lock_ && fstat(fileno(lock_.get()), &status) == 0 && status.st_nlink > 0) return true;
  lock_.reset();
  try {
    create();
    FileStream lock(std::fopen((path_ / "lock").c_str(), "ae"), std::fclose);
    require(lock != nullptr && fchmod(fileno(lock.get()), S_IRUSR | S_IWUSR) == 0);
    require(flock(fileno(lock.get()), LOCK_EX | LOCK_NB) == 0);
    lock_ = std::move(lock);
  } catch (const std::system_error& error) {
    const bool taken = error.code() == std::errc::operation_would_block;
    report(taken ? "is being written to by another server" : cannot_write(error));
    return false;
  }
  take_stock();
  spdlog::info("keeping prompts in {}, which holds {} of at most {} MiB", path_.string(), bytes_ >> 20,
               limit_bytes_ >> 20);
  return true;
}

void PageFolder::take_stock() {
  files_.clear();
  by_age_.clear();
  bytes_ = 0;
  for (const std::string& name : list()) {
    if (is_unfinished_name(name)) remove(name);
    if (!is_page_name(name)) continue;
    std::error_code error;
    const Time used = fs::last_write_time(path_ / name, error);
    const size_t bytes = fs::file_size(path_ / name, error);
    if (error) continue;
    enter(name, {.used = used, .bytes = bytes});
    last_use_ = std::max(last_use_, used);  // the clock may have been set back since
  }
  make_room(0);
}

// The regular files.
std::vector<std::string> PageFolder::list() const {
  std::vector<std::string> names;
  std::error_code ignored;
  for (fs::directory_iterator entry(path_, ignored); entry != fs::directory_iterator();
       entry.increment(ignored)) {
    if (std::string name = entry->path().filename(); has(name)) names.push_back(std::move(name));
  }
  return names;
}

void PageFolder::stamp(const std::string& name, int index, size_t bytes) {
  const Time used = last_use_ - std::chrono::nanoseconds(index);
  std::error_code gone;
  fs::last_write_time(path_ / name, used, gone);
  forget(name);
  enter(name, {.used = used, .bytes = bytes});
}

void PageFolder::enter(const std::string& name, File file) {
  files_.emplace(name, file);
  by_age_.emplace(file.used, name);
  bytes_ += file.bytes;
}

void PageFolder::forget(const std::string& name) {
  const auto file = files_.extract(name);
  if (!file) return;
  by_age_.erase({file.mapped().used, name});
  bytes_ -= file.mapped().bytes;
}

void PageFolder::make_room(size_t bytes) {
  while (bytes_ + bytes > limit_bytes_) {
    const std::string oldest = by_age_.begin()->second;
    remove(oldest);
    forget(oldest);
  }
}

void PageFolder::remove(const std::string& name) const { unlink((path_ / name).c_str()); }

void PageFolder::report(const std::string& trouble) {
  if (!reported_.insert(trouble).second) return;
  spdlog::warn("{} {}; while that lasts, prompts are read from it and not added to it", path_.string(),
               trouble);
}

}  // namespace sluice
