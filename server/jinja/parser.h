// Parses a template's statements. There is only ever one file, so nothing is included, imported or extended.
#pragma once

#include "server/jinja/syntax.h"

namespace sluice::jinja {

// Throws InputError, naming the line.
Program parse(std::string_view source);

}  // namespace sluice::jinja
