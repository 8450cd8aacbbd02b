#include "server/jinja/limits.h"

#include "engine/error.h"

namespace sluice::jinja {

void Budget::refuse() { throw InputError("rendering passed the limit of {} steps", kMaxSteps); }

void Nesting::refuse() { throw InputError("calls or values are nested past the limit of {}", kMaxDepth); }

void check_text_size(size_t bytes) {
  if (bytes > kMaxTextBytes) throw InputError("a string passed the limit of {} MiB", kMaxTextBytes >> 20);
}

void check_item_count(size_t items) {
  if (items > kMaxItems) throw InputError("a list or dict passed the limit of {} items", kMaxItems);
}

}  // namespace sluice::jinja
