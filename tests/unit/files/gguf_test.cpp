#include "engine/files/gguf.h"

#include "tests/unit/files/fixtures.h"
#include "tests/unit/support/catch.h"

namespace sluice::testing {
namespace {

GgufFile open(const std::string& bytes) { return GgufFile(Scratch().write("model.gguf", bytes)); }

void check_damage(const std::function<void(GgufParts&)>& damage, std::string_view cause) {
  GgufParts parts = small_gguf();
  damage(parts);
  check_refused([&] { open(parts.bytes()); }, cause);
}

std::string_view contents(const TensorView& tensor) {
  return {reinterpret_cast<const char*>(tensor.data), tensor.bytes()};
}

TEST_CASE("GGUF values of every type are read") {
  GgufParts parts;
  parts.version = GENERATE(2, 3);
  parts.values = {{"u8", raw(0) + raw<uint8_t>(200)},
                  {"i8", raw(1) + raw<int8_t>(-100)},
                  {"u16", raw(2) + raw<uint16_t>(60000)},
                  {"i16", raw(3) + raw<int16_t>(-30000)},
                  {"u32", u32(70000)},
                  {"i32", raw(5) + raw(-70000)},
                  {"u64", raw(10) + raw<uint64_t>(5)},
                  {"i64", raw(11) + raw<int64_t>(-5)},
                  {"f32", f32(1.5F)},
                  {"f64", raw(12) + raw(2.5)},
                  {"bool", boolean(true)},
                  {"string", text("é")},
                  {"strings", array(8, 3, counted("a") + counted("") + counted("bc"))},
                  {"shorts", array(3, 2, raw<int16_t>(-1) + raw<int16_t>(7))}};
  const GgufFile file = open(parts.bytes());

  const std::map<std::string, int> integers{{"u8", 200},    {"i8", -100},    {"u16", 60000}, {"i16", -30000},
                                            {"u32", 70000}, {"i32", -70000}, {"u64", 5},     {"i64", -5}};
  for (const auto& [key, value] : integers) CHECK(file.get<int>(key) == value);
  CHECK(file.get<float>("f32") == 1.5F);
  CHECK(file.get<float>("f64") == 2.5F);
  CHECK(file.get<float>("i8") == -100.0F);
  CHECK(file.get<bool>("bool"));
  CHECK(file.get<std::string_view>("string") == "é");
  CHECK(file.get<std::vector<std::string_view>>("strings") == std::vector<std::string_view>{"a", "", "bc"});
  CHECK(file.get<std::vector<int>>("shorts") == std::vector{-1, 7});
  CHECK_FALSE(file.find<int>("absent"));
}

TEST_CASE("a GGUF value of the wrong type is refused with its key") {
  GgufParts parts;
  parts.values = {{"big", u32(1U << 31)}, {"bytes", array(0, 2, "ab")}, {"name", text("x")}};
  const GgufFile file = open(parts.bytes());
  check_refused([&] { file.get<int>("absent"); }, "absent is missing");
  check_refused([&] { file.get<int>("big"); }, "\"big\": 2147483648 is out of range");
  check_refused([&] { file.get<int>("bytes"); }, "\"bytes\": expected an integer, found array");
  check_refused([&] { file.get<float>("name"); }, "\"name\": expected a number, found string");
  check_refused([&] { file.get<bool>("big"); }, "expected a bool, found uint32");
  check_refused([&] { file.get<std::vector<int>>("big"); }, "expected an array, found uint32");
  check_refused([&] { file.get<std::vector<std::string_view>>("bytes"); }, "expected a string, found uint8");
}

TEST_CASE("GGUF tensors are found after the padding that the file asks for") {
  GgufParts parts;
  parts.values = {{"general.alignment", u32(256)}};
  parts.tensors = {{"plain", {2}, 0, 0}, {"blocks", {64, 3, 2}, 8, 256}};
  parts.data = std::string(256, 'a') + std::string(408, 'b');
  const GgufFile file = open(parts.bytes(256));

  const TensorView& blocks = file.tensors().at("blocks");
  CHECK(blocks.format == Format::q8_0);
  CHECK(blocks.rows == 6);
  CHECK(blocks.columns == 64);
  CHECK(contents(blocks) == std::string(408, 'b'));
  CHECK(contents(file.tensors().at("plain")) == "aaaaaaaa");
}

TEST_CASE("a damaged GGUF header is refused with its fault") {
  check_refused([] { open(""); }, "not a GGUF file");
  check_refused([] { open("<html>\n<body>"); }, R"(starts with "<html>\n<body>")");
  check_refused([] { open(small_gguf().bytes().replace(8, 8, raw(1ULL << 60))); },
                "tensors is past the limit");
  check_refused([] { open(small_gguf().bytes().replace(16, 8, raw(~0ULL))); }, "keys is past the limit");
  check_damage([](auto& parts) { parts.version = 1; }, "version 1");
  check_damage([](auto& parts) { parts.version = 3 << 24; }, "little-endian");

  const auto check_value = [](const std::string& key, const std::string& value, std::string_view cause) {
    check_damage([&](auto& parts) { parts.values[key] = value; }, cause);
  };
  check_value("general.alignment", u32(0), "alignment is 0");
  check_value("general.alignment", u32(24), "alignment is 24");
  check_value("list", array(4, 1ULL << 62, ""), "\"list\": a count of 4611686018427387904 elements");
  check_value("list", array(8, 1 << 20, ""), "\"list\": the header runs past the end");
  check_value("list", array(13, 0, ""), "unknown value type 13");
  check_value("list", array(9, 0, ""), "arrays of arrays");
  check_value("name", raw(8) + raw(~0ULL), "\"name\": the header runs past the end");
  check_value(std::string(5000, '\n'), raw(99), "unknown value type 99");
}

TEST_CASE("a damaged GGUF tensor is refused by name") {
  const auto check_tensor = [](const GgufTensor& tensor, std::string_view cause) {
    check_damage([&](auto& parts) { parts.tensors.back() = tensor; }, cause);
  };
  check_tensor({"t", {8}, 15, 160}, "\"t\" has type Q8_K");
  check_tensor({"t", {8}, 256, 160}, "\"t\" has type 256");
  check_tensor({"t", {8}, 8, 160}, "Q8_0 needs a multiple of 32");
  check_tensor({"t", {8, 1, 1, 1, 1}, 0, 160}, "5 dimensions");
  check_tensor({"t", {8, 0}, 0, 160}, "impossible shape");
  check_tensor({"t", {1ULL << 62}, 0, 160}, "impossible shape");
  check_tensor({"t", {8, 1 << 30, 1 << 30, 16}, 0, 160}, "impossible shape");
  check_tensor({"t", {0x7FFFFFFF, 0x7FFFFFFF}, 0, 160}, "past the end");
  check_tensor({"t", {9}, 0, 160}, "past the end");
  check_tensor({"t", {8}, 0, ~0ULL - 31}, "past the end");
  check_tensor({"t", {1}, 0, 164}, "not a multiple of the alignment");
  check_tensor({"t", {8}, 0, 128}, "overlap");
  check_tensor({"token_embd.weight", {8}, 0, 160}, "appears twice");
}

TEST_CASE("a GGUF file cut short at any byte is refused") {
  const std::string whole = small_gguf().bytes();
  for (size_t length = 4; length < whole.size(); ++length) {
    check_refused([&] { open(whole.substr(0, length)); }, "truncated");
  }
}

}  // namespace
}  // namespace sluice::testing
