// Reads the regular expressions of ECMA-262, over code points and without flags.
#pragma once

#include <string_view>

#include "engine/schema/strings.h"

namespace sluice::schema {

// The strings in which the pattern is found. Throws InputError for a malformed pattern, and for
// back-references, look-behinds, word boundaries, and anchors or look-aheads that are repeated.
Symbol strings_matching(const Strings& strings, std::string_view pattern);

}  // namespace sluice::schema
