#include "engine/files/gguf.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "engine/files/faults.h"

namespace sluice {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are read in place");

// Keys, and tensors, in one file. The largest models have a few thousand tensors.
constexpr uint64_t kMostEntries = 1 << 16;
// Elements of one array. The largest vocabularies have half a million merges.
constexpr uint64_t kMostElements = 1 << 23;

using Type = GgufType;

struct TypeInfo {
  std::string_view name;
  size_t bytes;  // the least, for strings and arrays
};

constexpr auto kTypes = std::to_array<TypeInfo>({{"uint8", 1},
                                                 {"int8", 1},
                                                 {"uint16", 2},
                                                 {"int16", 2},
                                                 {"uint32", 4},
                                                 {"int32", 4},
                                                 {"float32", 4},
                                                 {"bool", 1},
                                                 {"string", 8},
                                                 {"array", 12},
                                                 {"uint64", 8},
                                                 {"int64", 8},
                                                 {"float64", 8}});

const TypeInfo& type_info(Type type) { return kTypes.at(static_cast<size_t>(type)); }

// Takes values from the front of a span of bytes, and never reads past its end.
class Cursor {
 public:
  explicit Cursor(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::span<const std::byte> rest() const { return rest_; }

  std::span<const std::byte> take(uint64_t count, size_t bytes_each = 1) {
    if (count > rest_.size() / bytes_each) {
      throw InputError("the header runs past the end of the file, which is truncated or damaged");
    }
    const auto taken = rest_.first(count * bytes_each);
    rest_ = rest_.subspan(taken.size());
    return taken;
  }

  template <typename T>
  T read() {
    T value;
    std::memcpy(&value, take(sizeof(T)).data(), sizeof(T));
    return value;
  }

  std::string_view read_string() {
    const auto bytes = take(read<uint64_t>());
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  Type read_type() {
    const auto id = read<uint32_t>();
    if (id >= kTypes.size()) throw InputError("unknown value type {}", id);
    return static_cast<Type>(id);
  }

  uint64_t read_count(std::string_view of_what, uint64_t most) {
    const auto count = read<uint64_t>();
    if (count > most) throw InputError("a count of {} {} is past the limit of {}", count, of_what, most);
    return count;
  }

 private:
  std::span<const std::byte> rest_;
};

// Returns `read()`, with the key put before any InputError.
template <typename Read>
auto naming_key(std::string_view key, Read read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("key {}: {}", excerpt(key), error.what());
  }
}

std::span<const std::byte> take_value(Cursor& cursor) {
  const std::byte* start = cursor.rest().data();
  Type type = cursor.read_type();
  uint64_t count = 1;
  if (type == Type::array) {
    type = cursor.read_type();
    count = cursor.read_count("elements", kMostElements);
    if (type == Type::array) throw InputError("arrays of arrays are not supported");
  }
  if (type == Type::string) {
    for (uint64_t i = 0; i < count; ++i) cursor.read_string();
  } else {
    cursor.take(count, type_info(type).bytes);
  }
  return {start, cursor.rest().data()};
}

[[noreturn]] void wrong_type(std::string_view expected, Type found) {
  throw InputError("expected {}, found {}", expected, type_info(found).name);
}

template <typename T>
int narrow(T value) {
  if (!std::in_range<int>(value)) throw InputError("{} is out of range", value);
  return static_cast<int>(value);
}

void decode(Cursor& cursor, Type type, int& value) {
  switch (type) {
    case Type::u8: value = narrow(cursor.read<uint8_t>()); break;
    case Type::i8: value = narrow(cursor.read<int8_t>()); break;
    case Type::u16: value = narrow(cursor.read<uint16_t>()); break;
    case Type::i16: value = narrow(cursor.read<int16_t>()); break;
    case Type::u32: value = narrow(cursor.read<uint32_t>()); break;
    case Type::i32: value = narrow(cursor.read<int32_t>()); break;
    case Type::u64: value = narrow(cursor.read<uint64_t>()); break;
    case Type::i64: value = narrow(cursor.read<int64_t>()); break;
    default: wrong_type("an integer", type);
  }
}

void decode(Cursor& cursor, Type type, float& value) {
  switch (type) {
    case Type::f32: value = cursor.read<float>(); break;
    case Type::f64: value = static_cast<float>(cursor.read<double>()); break;
    case Type::boolean:
    case Type::string:
    case Type::array: wrong_type("a number", type);
    default:
      int whole = 0;
      decode(cursor, type, whole);
      value = static_cast<float>(whole);
  }
}

void decode(Cursor& cursor, Type type, bool& value) {
  if (type != Type::boolean) wrong_type("a bool", type);
  value = cursor.read<uint8_t>() != 0;
}

void decode(Cursor& cursor, Type type, std::string_view& value) {
  if (type != Type::string) wrong_type("a string", type);
  value = cursor.read_string();
}

template <typename T>
void decode(Cursor& cursor, Type type, std::vector<T>& values) {
  if (type != Type::array) wrong_type("an array", type);
  const Type element = cursor.read_type();
  const auto count = cursor.read<uint64_t>();
  for (uint64_t i = 0; i < count; ++i) {
    T value{};
    decode(cursor, element, value);
    values.push_back(value);
  }
}

// For errors: GGUF's name for a tensor type that is not a Format.
std::string foreign_type_name(uint32_t id) {
  static const std::map<uint32_t, std::string_view> names{{9, "Q8_1"}, {15, "Q8_K"}, {24, "I8"}, {25, "I16"},
                                                          {26, "I32"}, {27, "I64"},  {28, "F64"}};
  return names.contains(id) ? std::string(names.at(id)) : std::to_string(id);
}

Format read_format(Cursor& cursor, std::string_view tensor) {
  const auto id = cursor.read<uint32_t>();
  for (const FormatInfo& info : all_formats()) {
    if (static_cast<uint32_t>(info.format) == id) return info.format;
  }
  throw InputError("tensor {} has type {}, which is not supported", excerpt(tensor), foreign_type_name(id));
}

using Shape = std::array<uint64_t, 4>;

TensorEntry read_tensor_entry(Cursor& cursor, Shape& shape) {
  const std::string_view name = cursor.read_string();
  const auto dimensions = cursor.read<uint32_t>();
  if (dimensions > shape.size()) throw InputError("tensor {} has {} dimensions", excerpt(name), dimensions);
  const std::span sizes = std::span(shape).last(dimensions);
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) *size = cursor.read<uint64_t>();
  const Format format = read_format(cursor, name);
  return {.name = name, .format = format, .shape = sizes, .offset = cursor.read<uint64_t>()};
}

NamedTensors read_tensors(Cursor& cursor, uint64_t count, std::span<const std::byte> file, int alignment) {
  if (alignment <= 0 || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    throw InputError("general.alignment is {}, not a power of two", alignment);
  }
  std::vector<Shape> shapes(count);
  std::vector<TensorEntry> entries;
  entries.reserve(count);
  for (Shape& shape : shapes) entries.push_back(read_tensor_entry(cursor, shape));

  const size_t header_bytes = file.size() - cursor.rest().size();
  const size_t padded_bytes = (header_bytes + alignment - 1) / alignment * alignment;
  const auto data = file.subspan(std::min(padded_bytes, file.size()));
  NamedTensors tensors;
  for (const TensorEntry& entry : entries) {
    if (entry.offset % alignment != 0) {
      throw InputError("tensor {} is at offset {}, not a multiple of the alignment {}", excerpt(entry.name),
                       entry.offset, alignment);
    }
    add_tensor(tensors, entry.name, locate_tensor(entry, data));
  }
  check_disjoint(tensors);
  return tensors;
}

}  // namespace

GgufFile::GgufFile(const std::filesystem::path& path) : mapping_(path) {
  naming_file(path, [this] { parse(); });
}

void GgufFile::parse() {
  constexpr std::string_view kMagic = "GGUF";
  if (!mapping_.text().starts_with(kMagic)) {
    throw InputError("not a GGUF file: it starts with {}", excerpt(mapping_.text().substr(0, 16)));
  }
  Cursor cursor(mapping_.bytes().subspan(kMagic.size()));
  const auto version = cursor.read<uint32_t>();
  if (version != 2 && version != 3) {
    throw InputError("GGUF version {} is not supported, only 2 and 3, little-endian", version);
  }
  const uint64_t tensor_count = cursor.read_count("tensors", kMostEntries);
  const uint64_t key_count = cursor.read_count("keys", kMostEntries);
  for (uint64_t i = 0; i < key_count; ++i) {
    const std::string_view key = cursor.read_string();
    const auto value = naming_key(key, [&] { return take_value(cursor); });
    if (!values_.emplace(key, value).second) throw InputError("key {} appears twice", excerpt(key));
  }
  tensors_ =
      read_tensors(cursor, tensor_count, mapping_.bytes(), find<int>("general.alignment").value_or(32));
}

template <typename T>
std::optional<T> GgufFile::find(std::string_view key) const {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  return naming_key(key, [&] {
    Cursor cursor(found->second);
    T value{};
    decode(cursor, cursor.read_type(), value);
    return value;
  });
}

template std::optional<bool> GgufFile::find(std::string_view) const;
template std::optional<int> GgufFile::find(std::string_view) const;
template std::optional<float> GgufFile::find(std::string_view) const;
template std::optional<std::string_view> GgufFile::find(std::string_view) const;
template std::optional<std::vector<bool>> GgufFile::find(std::string_view) const;
template std::optional<std::vector<int>> GgufFile::find(std::string_view) const;
template std::optional<std::vector<float>> GgufFile::find(std::string_view) const;
template std::optional<std::vector<std::string_view>> GgufFile::find(std::string_view) const;

}  // namespace sluice
