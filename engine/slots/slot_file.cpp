#include "engine/slots/slot_file.h"

#include <algorithm>

namespace sluice {
namespace {

// The start of the header. The adapters and the tokens follow.
struct Summary {
  Digest weights;
  Digest numerics;
  uint32_t adapters;
  uint32_t tokens;
};

static_assert(sizeof(Summary) == 72 && sizeof(SavedAdapter) == 36 && sizeof(Token) == 4);

}  // namespace

void write_slot_header(FrameWriter& writer, const SlotHeader& header) {
  const Summary summary{header.weights, header.numerics, static_cast<uint32_t>(header.adapters.size()),
                        static_cast<uint32_t>(header.tokens.size())};
  Bytes content;
  for (const auto part : {std::as_bytes(std::span(&summary, 1)), std::as_bytes(std::span(header.adapters)),
                          std::as_bytes(std::span(header.tokens))}) {
    content.insert(content.end(), part.begin(), part.end());
  }
  writer.write_frame(content);
}

SlotHeader read_slot_header(FrameReader& reader) {
  const Bytes content = reader.read_frame();
  std::span<const std::byte> rest = content;
  const auto take = [&]<typename T>(size_t count, std::vector<T>& items) {
    if (rest.size() < count * sizeof(T)) reader.damaged();
    items.resize(count);
    std::ranges::copy(rest.first(count * sizeof(T)), std::as_writable_bytes(std::span(items)).begin());
    rest = rest.subspan(count * sizeof(T));
  };
  std::vector<Summary> summary;
  take(1, summary);
  SlotHeader header{.weights = summary[0].weights, .numerics = summary[0].numerics};
  take(summary[0].adapters, header.adapters);
  take(summary[0].tokens, header.tokens);
  if (!rest.empty()) reader.damaged();
  return header;
}

}  // namespace sluice
