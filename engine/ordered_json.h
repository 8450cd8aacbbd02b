// JSON whose objects keep the order of their keys. Include <nlohmann/json.hpp> to use a value.
//
// The library searches such an object at each insertion. These functions take time linear in their input.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

namespace sluice {

using Json = nlohmann::ordered_json;

inline constexpr size_t kMaxJsonDepth = 64;

// Throws InputError unless the text is JSON, nested within the limit.
Json parse_ordered_json(std::string_view text);

// The members of all the objects. The last value of a key wins.
Json merge_objects(std::vector<Json> objects);

}  // namespace sluice
