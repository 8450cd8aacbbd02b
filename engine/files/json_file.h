// Parses the JSON files of a checkpoint. Include <nlohmann/json.hpp> to use the result.
#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace sluice {

// Throws InputError unless `text` is a JSON object nested at most 64 deep.
nlohmann::json parse_json_object(std::string_view text);

// The same for a file, which the error names.
nlohmann::json read_json_file(const std::filesystem::path& path);

}  // namespace sluice
