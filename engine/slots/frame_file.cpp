#include "engine/slots/frame_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <system_error>

#include "engine/files/faults.h"

namespace sluice {
namespace {

// Far above any page or header, so that a damaged length cannot ask for all of memory.
constexpr uint32_t kLargestFrame = 256 << 20;

static_assert(std::endian::native == std::endian::little);

std::span<const std::byte> bytes_of(const uint32_t& number) { return std::as_bytes(std::span(&number, 1)); }
std::span<std::byte> room_of(uint32_t& number) { return std::as_writable_bytes(std::span(&number, 1)); }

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

FrameWriter::FrameWriter(std::filesystem::path path, const FrameFormat& format)
    : path_(std::move(path)),
      format_(format),
      temporary_((path_.parent_path() / kUnfinishedPrefix).concat("XXXXXX")) {
  file_ = stream_of(mkostemp(temporary_.data(), O_CLOEXEC), "wb");  // its mode is 0600
  require(file_ != nullptr);
}

FrameWriter::~FrameWriter() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void FrameWriter::write_frame(std::span<const std::byte> content) {
  if (size_ == 0) {  // not in the constructor, after whose failure nothing would remove the file
    write(std::as_bytes(std::span(format_.magic)));
    write(bytes_of(format_.version));
  }
  checksum_ = next_checksum(checksum_, content);
  write(bytes_of(static_cast<uint32_t>(content.size())));
  write(content);
  write(checksum_);
}

size_t FrameWriter::finish(PowerCut power_cut) {
  write_frame({});
  require(std::fflush(file_.get()) == 0);
  if (power_cut == PowerCut::spares_it) require(fdatasync(fileno(file_.get())) == 0);
  require(std::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
  return size_;
}

void FrameWriter::write(std::span<const std::byte> bytes) {
  require(bytes.empty() || std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) == 1);
  size_ += bytes.size();
}

void FrameWriter::require(bool succeeded) const {
  if (succeeded) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), "cannot write " + path_.filename().string());
}

FrameReader::FrameReader(const std::filesystem::path& path, const FrameFormat& format)
    : name_(path.filename()) {
  // A link could lead out of the folder, and opening a pipe would wait for ever.
  file_ = stream_of(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK), "rb");
  struct stat status{};
  if (!file_ || fstat(fileno(file_.get()), &status) != 0) {
    const int cause = errno;
    throw cause == ELOOP ? InputError("{} is a symbolic link", name_) : unreadable(name_, cause);
  }
  if (!S_ISREG(status.st_mode)) throw InputError("{} is not a regular file", name_);
  unread_ = size_ = status.st_size;
  check_format(format);
}

Bytes FrameReader::read_frame() {
  uint32_t length = 0;
  read(room_of(length));
  if (length > kLargestFrame || length > unread_) damaged();
  Bytes content(length);
  read(content);
  const Digest expected = next_checksum(checksum_, content);
  read(checksum_);
  if (checksum_ != expected || (content.empty() && unread_ > 0)) damaged();
  return content;
}

void FrameReader::damaged() const { throw InputError("{} is truncated or damaged", name_); }

void FrameReader::read(std::span<std::byte> bytes) {
  if (bytes.size() > unread_) damaged();
  if (!bytes.empty() && std::fread(bytes.data(), bytes.size(), 1, file_.get()) != 1) damaged();
  unread_ -= bytes.size();
}

void FrameReader::check_format(const FrameFormat& format) {
  std::string magic(format.magic.size(), '\0');
  if (size_ >= magic.size()) read(std::as_writable_bytes(std::span(magic)));
  if (magic != format.magic) throw InputError("{} is not a {} that Sluice saved", name_, format.noun);
  uint32_t version = 0;
  read(room_of(version));
  if (version != format.version) {
    throw InputError("{} is in version {} of the format, and this release reads {}", name_, version,
                     format.version);
  }
}

}  // namespace sluice
