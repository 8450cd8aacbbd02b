#include "engine/slots/slot_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <system_error>

#include "engine/files/faults.h"

namespace sluice {
namespace {

constexpr std::array<char, 8> kMagic = {'S', 'L', 'U', 'I', 'S', 'L', 'O', 'T'};
constexpr uint32_t kVersion = 1;
// Far above any page or header, so that a damaged length cannot ask for all of memory.
constexpr uint32_t kLargestFrame = 256 << 20;

// The start of the header. The adapters and the tokens follow.
struct Summary {
  Digest weights;
  Digest numerics;
  uint32_t adapters;
  uint32_t tokens;
};

static_assert(std::endian::native == std::endian::little);
static_assert(sizeof(Summary) == 72 && sizeof(SavedAdapter) == 36 && sizeof(Token) == 4);

template <typename T>
std::span<const std::byte> bytes_of(const T& value) {
  return std::as_bytes(std::span(&value, 1));
}

template <typename T>
std::span<std::byte> room_of(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

// It covers all earlier frames too, so none can be dropped, moved or taken from another file.
Digest next_checksum(const Digest& last, std::span<const std::byte> content) {
  return Hasher().add(last).add(content).finish();
}

// Takes over a descriptor, which may be -1. Null, with errno set, on failure.
FileStream stream_of(int descriptor, const char* mode) {
  FileStream stream(descriptor < 0 ? nullptr : fdopen(descriptor, mode), std::fclose);
  if (descriptor >= 0 && !stream) close(descriptor);
  return stream;
}

}  // namespace

SlotWriter::SlotWriter(std::filesystem::path path)
    : path_(std::move(path)), temporary_(path_.parent_path() / ".unfinished-XXXXXX") {
  file_ = stream_of(mkostemp(temporary_.data(), O_CLOEXEC), "wb");  // its mode is 0600
  require(file_ != nullptr);
}

SlotWriter::~SlotWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void SlotWriter::write_header(const SlotHeader& header) {
  const Summary summary{header.weights, header.numerics, static_cast<uint32_t>(header.adapters.size()),
                        static_cast<uint32_t>(header.tokens.size())};
  Bytes content;
  for (const auto part : {bytes_of(summary), std::as_bytes(std::span(header.adapters)),
                          std::as_bytes(std::span(header.tokens))}) {
    content.insert(content.end(), part.begin(), part.end());
  }
  write(bytes_of(kMagic));
  write(bytes_of(kVersion));
  write_frame(content);
}

size_t SlotWriter::finish() {
  write_frame({});
  require(std::fflush(file_.get()) == 0 && fdatasync(fileno(file_.get())) == 0);
  require(std::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
  return size_;
}

void SlotWriter::write(std::span<const std::byte> bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
  size_ += bytes.size();
}

void SlotWriter::write_frame(std::span<const std::byte> content) {
  checksum_ = next_checksum(checksum_, content);
  write(bytes_of(static_cast<uint32_t>(content.size())));
  write(content);
  write(checksum_);
}

void SlotWriter::require(bool succeeded) const {
  if (succeeded) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_.filename().string());
}

SlotReader::SlotReader(const std::filesystem::path& path) : name_(path.filename()) {
  // A link could lead out of the folder, and opening a pipe would wait for ever.
  file_ = stream_of(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "rb");
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) {
    const int cause = errno;
    throw cause == ELOOP ? InputError("{} is a symbolic link", name_) : unreadable(name_, cause);
  }
  if (!S_ISREG(status.st_mode)) throw InputError("{} is not a regular file", name_);
  unread_ = size_ = status.st_size;
}

SlotHeader SlotReader::read_header() {
  std::array<char, kMagic.size()> magic{};
  if (size_ >= magic.size()) read(room_of(magic));
  if (magic != kMagic) throw InputError("{} is not a slot that Sluice saved", name_);
  uint32_t version = 0;
  read(room_of(version));
  if (version != kVersion) {
    throw InputError("{} is in version {} of the format, and this release reads {}", name_, version,
                     kVersion);
  }

  const Bytes content = read_frame();
  std::span<const std::byte> rest = content;
  const auto take = [&]<typename T>(size_t count, std::vector<T>& items) {
    if (rest.size() < count * sizeof(T)) damaged();
    items.resize(count);
    std::ranges::copy(rest.first(count * sizeof(T)), std::as_writable_bytes(std::span(items)).begin());
    rest = rest.subspan(count * sizeof(T));
  };
  std::vector<Summary> summary;
  take(1, summary);
  SlotHeader header{.weights = summary[0].weights, .numerics = summary[0].numerics};
  take(summary[0].adapters, header.adapters);
  take(summary[0].tokens, header.tokens);
  if (!rest.empty()) damaged();
  return header;
}

Bytes SlotReader::read_page() {
  Bytes page = read_frame();
  if (page.empty() && unread_ > 0) damaged();
  return page;
}

void SlotReader::damaged() const { throw InputError("{} is truncated or damaged", name_); }

void SlotReader::read(std::span<std::byte> bytes) {
  if (bytes.size() > unread_) damaged();
  if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, file_.get()) != 1) damaged();
  unread_ -= bytes.size();
}

Bytes SlotReader::read_frame() {
  uint32_t length = 0;
  read(room_of(length));
  if (length > kLargestFrame || length > unread_) damaged();
  Bytes content(length);
  read(content);
  const Digest expected = next_checksum(checksum_, content);
  read(checksum_);
  if (checksum_ != expected) damaged();
  return content;
}

}  // namespace sluice
