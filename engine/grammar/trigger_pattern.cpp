#include "engine/grammar/trigger_pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>

#include "engine/files/faults.h"

namespace sluice {
namespace {

// PCRE2's own limit starts anew at each position and overlooks scans, so the work is counted here: a callout
// comes before each item of the pattern.
struct Meter {
  static constexpr size_t kBytesInAStep = 16;

  size_t steps = 0;
  size_t position = 0;

  static int count(pcre2_callout_block* block, void* data) {
    Meter& meter = *static_cast<Meter*>(data);
    const auto [from, to] = std::minmax(meter.position, block->current_position);
    meter.steps += 1 + (to - from) / kBytesInAStep;
    meter.position = block->current_position;
    return meter.steps > size_t{grammar::Budget::kForOneToken} ? PCRE2_ERROR_CALLOUT : 0;
  }
};

}  // namespace

TriggerPattern::TriggerPattern(std::string_view source, bool whole) {
  int error = 0;
  size_t offset = 0;
  const uint32_t options = PCRE2_AUTO_CALLOUT | PCRE2_DOLLAR_ENDONLY | PCRE2_NEVER_UTF |
                           (whole ? PCRE2_ANCHORED | PCRE2_ENDANCHORED : 0);
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(source.data()), source.size(), options,
                                   &error, &offset, nullptr);
  if (code == nullptr) {
    std::array<PCRE2_UCHAR, 256> message{};
    pcre2_get_error_message(error, message.data(), message.size());
    throw InputError("the pattern {} is invalid: {}", excerpt(source),
                     reinterpret_cast<char*>(message.data()));
  }
  code_.reset(code, pcre2_code_free);
}

std::optional<size_t> TriggerPattern::find(std::string_view text, grammar::Budget& budget) const {
  constexpr uint32_t kMostKibibytes = 32 << 10;
  const std::shared_ptr<pcre2_match_data> match(pcre2_match_data_create_from_pattern(code_.get(), nullptr),
                                                pcre2_match_data_free);
  const std::shared_ptr<pcre2_match_context> context(pcre2_match_context_create(nullptr),
                                                     pcre2_match_context_free);
  if (!match || !context) throw std::bad_alloc();
  Meter meter;
  pcre2_set_callout(context.get(), Meter::count, &meter);
  pcre2_set_heap_limit(context.get(), kMostKibibytes);
  const int groups = pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), 0, 0,
                                 match.get(), context.get());
  if (groups < PCRE2_ERROR_NOMATCH) throw InputError("a grammar's trigger pattern takes too many steps");
  budget.spend(meter.steps);
  if (groups == PCRE2_ERROR_NOMATCH) return std::nullopt;

  const size_t* bounds = pcre2_get_ovector_pointer(match.get());
  for (int group = 1; group < groups; ++group) {
    if (bounds[2 * group] < bounds[2 * group + 1]) return bounds[2 * group];
  }
  return bounds[0];
}

}  // namespace sluice
