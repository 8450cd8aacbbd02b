// Finds what a `$ref` points to within one document. Nothing is ever fetched.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/ordered_json.h"

namespace sluice::schema {

// A value in the document.
struct Place {
  const Json* json = nullptr;
  const Json* resource = nullptr;  // the nearest schema at or above it that has an `$id`, or else the root
  std::string path = "#";          // for messages; long names are cut

  Place child(const Json& value, std::string_view name) const;
};

class References {
 public:
  // The document must outlive this.
  explicit References(const Json& document) : root_{&document, &document} {}

  const Place& root() const { return root_; }
  // By a JSON pointer, an anchor or an id. Throws InputError if the document has no such place.
  Place follow(const Place& from, const std::string& reference);

 private:
  std::optional<Place> walk(Place place, std::string_view pointer);
  const Json* member(const Json& parent, const std::string& name);
  const Place* named(const Json* resource, const std::string& name);
  void index(const Place& place);

  Place root_;
  std::map<const Json*, std::map<std::string_view, const Json*>> members_;  // of objects that were searched
  // Anchors ("#name") by their resource, and ids by null. Filled when first needed.
  std::optional<std::map<std::pair<const Json*, std::string>, Place>> names_;
};

}  // namespace sluice::schema
