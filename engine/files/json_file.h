// Parses the JSON files of a checkpoint. Include <nlohmann/json.hpp> to use the result.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace sluice {

// Throws InputError unless `text` is JSON nested at most 64 deep.
nlohmann::json parse_json(std::string_view text);

// The same, for a text that must be an object.
nlohmann::json parse_json_object(std::string_view text);

// The same for a file, which the error names.
nlohmann::json read_json_file(const std::filesystem::path& path);

// A bool, int, float, std::string or std::vector<int>; nothing if it is absent or null. A value of another
// type throws InputError, naming the key.
template <typename T>
std::optional<T> find_field(const nlohmann::json& object, const std::string& key);

}  // namespace sluice
