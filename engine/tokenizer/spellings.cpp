#include "engine/tokenizer/spellings.h"

#include <array>
#include <charconv>

#include "engine/files/faults.h"
#include "engine/tokenizer/characters.h"

namespace sluice {
namespace {

// Printable Latin-1 bytes stand for themselves. The other 68 take the code points from 256 up, in order.
struct Alphabet {
  std::array<int16_t, 256> code_of_byte{};
  std::array<int16_t, 256 + 68> byte_of_code{};  // negative outside the alphabet

  constexpr Alphabet() {
    byte_of_code.fill(-1);
    int16_t next_code = 256;
    for (int16_t byte = 0; byte < 256; ++byte) {
      const bool printable = (byte >= '!' && byte <= '~') || (byte >= 0xA1 && byte != 0xAD);
      code_of_byte[byte] = printable ? byte : next_code++;
      byte_of_code[code_of_byte[byte]] = byte;
    }
  }

  constexpr bool has(int32_t code) const {
    return code >= 0 && code < std::ssize(byte_of_code) && byte_of_code[code] >= 0;
  }
};

constexpr Alphabet kAlphabet;

}  // namespace

std::string to_byte_alphabet(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes)
    append_character(spelling, kAlphabet.code_of_byte[static_cast<uint8_t>(byte)]);
  return spelling;
}

std::string from_byte_alphabet(std::string_view spelling) {
  std::string bytes;
  for (std::string_view rest = spelling; !rest.empty();) {
    const Character character = first_character(rest);
    if (!kAlphabet.has(character.code)) return std::string(spelling);
    bytes += static_cast<char>(kAlphabet.byte_of_code[character.code]);
    rest.remove_prefix(character.size);
  }
  return bytes;
}

std::string raw_spelling(std::string_view spelling, TokenizerKind kind) {
  return kind == TokenizerKind::byte_level_bpe ? from_byte_alphabet(spelling) : std::string(spelling);
}

std::pair<std::string_view, std::string_view> split_merge(std::string_view line) {
  const size_t space = line.find(' ', 1);
  if (space == std::string_view::npos)
    throw InputError("the merge {} is not a pair of tokens", excerpt(line));
  return {line.substr(0, space), line.substr(space + 1)};
}

std::optional<uint8_t> named_byte(std::string_view spelling) {
  if (spelling.size() != 6 || !spelling.starts_with("<0x") || !spelling.ends_with('>')) return std::nullopt;
  uint8_t byte = 0;
  if (std::from_chars(&spelling[3], &spelling[5], byte, 16).ptr != &spelling[5]) return std::nullopt;
  return byte;
}

}  // namespace sluice
