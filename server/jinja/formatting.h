// Python's two languages of format strings. What a field adds to a value, such as padding, has the
// origin of the field.
#pragma once

#include "server/jinja/arguments.h"

namespace sluice::jinja {

Text format_percent(const Text& format, const Value& values);  // format % values
Text format_braces(const Text& format, Arguments& arguments);  // format.format(...)

}  // namespace sluice::jinja
