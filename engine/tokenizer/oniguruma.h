// Models publish their patterns for Oniguruma, and we run them with PCRE2. This respells the constructs that
// the two read differently: \s, \w, \b, \h, \u, script names, nested and intersected classes, and {n,m}+.
#pragma once

#include <string>
#include <string_view>

namespace sluice {

// Throws InputError for a construct that has no equivalent. Other faults are left for PCRE2 to find.
std::string oniguruma_to_pcre2(std::string_view pattern);

// The pattern that matches exactly `text`.
std::string literal_pattern(std::string_view text);

}  // namespace sluice
