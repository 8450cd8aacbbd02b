// The values of JSON Schema's `format`, as regular expressions.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sluice::schema {

// Nothing for a name that the standard does not define, which is only a note. Throws InputError for one that
// is not regular. Rare spellings are left out: leap seconds, quoted mailboxes, and names beyond ASCII.
std::optional<std::string> format_pattern(std::string_view name);

}  // namespace sluice::schema
