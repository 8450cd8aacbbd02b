// Values as Python prints them. Strings within keep their origins; punctuation and numbers are trusted.
#pragma once

#include "server/jinja/value.h"

namespace sluice::jinja {

Text to_text(const Value& value);  // str()
Text repr(const Value& value);
Text ascii_repr(const Value& value);   // ascii()
Text pretty_repr(const Value& value);  // pprint.pformat(), but a long string stays on one line

}  // namespace sluice::jinja
