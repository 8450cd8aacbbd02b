#include "engine/tokenizer/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <limits>
#include <new>

#include "engine/files/faults.h"
#include "engine/tokenizer/oniguruma.h"

namespace sluice {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

template <typename T>
Owned<T> own(T* object, void (*release)(T*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, release};
}

std::string error_text(int error) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(error, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

// PCRE2's default limit on the steps of a match would fail a word of some megabytes.
Owned<pcre2_match_context> unlimited_context() {
  auto context = own(pcre2_match_context_create(nullptr), pcre2_match_context_free);
  pcre2_set_match_limit(context.get(), std::numeric_limits<uint32_t>::max());
  return context;
}

struct Searcher {
  Owned<pcre2_match_data> data = own(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  Owned<pcre2_match_context> context = unlimited_context();
  const size_t* bounds = pcre2_get_ovector_pointer(data.get());
};

}  // namespace

Pattern::Pattern(std::string_view source) {
  const std::string translated = oniguruma_to_pcre2(source);
  int error = 0;
  size_t offset = 0;
  pcre2_code* code = pcre2_compile(reinterpret_cast<PCRE2_SPTR>(translated.data()), translated.size(),
                                   PCRE2_UTF | PCRE2_UCP | PCRE2_MULTILINE | PCRE2_NEVER_BACKSLASH_C, &error,
                                   &offset, nullptr);
  if (code == nullptr)
    throw InputError("the tokenizer's pattern {} is invalid: {}", excerpt(source), error_text(error));
  code_ = own(code, pcre2_code_free);
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // where the system forbids this, PCRE2 interprets
}

std::optional<ByteRange> Pattern::find(std::string_view text, size_t from) const {
  thread_local const Searcher searcher;
  const auto search = [&](pcre2_match_context* context) {
    return pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), from,
                       PCRE2_NO_UTF_CHECK, searcher.data.get(), context);
  };

  int status = search(searcher.context.get());
  // A repeated group takes stack for each repetition, so a very long match needs a larger one.
  for (size_t bytes = size_t{1} << 20; status == PCRE2_ERROR_JIT_STACKLIMIT; bytes *= 8) {
    const auto stack = own(pcre2_jit_stack_create(bytes, bytes, nullptr), pcre2_jit_stack_free);
    const auto context = unlimited_context();
    pcre2_jit_stack_assign(context.get(), nullptr, stack.get());
    status = search(context.get());
  }
  if (status == PCRE2_ERROR_NOMATCH) return std::nullopt;
  if (status < 0) throw InputError("the tokenizer's pattern cannot split this text: {}", error_text(status));
  return ByteRange{.begin = searcher.bounds[0], .end = searcher.bounds[1]};
}

}  // namespace sluice
