// Python's algorithms on strings, shared by methods, filters and operators. Each keeps every byte's origin.
#pragma once

#include "server/jinja/value.h"

namespace sluice::jinja {

constexpr size_t kNotFound = std::string_view::npos;

// The byte offset of the first or last occurrence.
size_t find(std::string_view text, std::string_view needle, size_t from = 0);
size_t find_last(std::string_view text, std::string_view needle);

enum class Side : uint8_t { left, right, both };

// `characters` is a string, or None for white space.
Text strip(const Text& text, const Value& characters = None{}, Side side = Side::both);

// Makes at most `limit` cuts, counted from one side, or any number if it is negative. `separator` is a
// string, or None for runs of white space.
std::vector<Value> split(const Text& text, const Value& separator, int64_t limit, Side from = Side::left);
std::vector<Value> split_lines(const Text& text, bool keep_ends = false);

Text join(const std::vector<Value>& texts, const Text& separator);
Text replace(const Text& text, const Text& old, const Text& replacement, int64_t limit);
Text repeat(const Text& text, int64_t count);

// Puts `fill` on one side, or both, to make `width` characters.
Text pad(const Text& text, int64_t width, const Text& fill, Side side);

// Leaves markup as it is.
Text escape_html(const Text& text);

}  // namespace sluice::jinja
