#include "server/hub/repository.h"

#include <algorithm>
#include <utility>

#include "engine/error.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

bool is_hex(std::string_view text) { return text.find_first_not_of("0123456789abcdef") == text.npos; }

bool is_repository(std::string_view name) {
  const bool legal_letters =
      lower_case(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") == name.npos;
  // The cache writes the slash as "--", so the hub allows no name to hold that.
  return legal_letters && std::ranges::count(name, '/') == 1 && is_safe_path(name) &&
         name.find("--") == name.npos;
}

}  // namespace

ModelName parse_model_name(std::string_view model, std::string file) {
  const size_t colon = model.find(':');
  const std::string_view repository = model.substr(0, colon);
  if (!is_repository(repository)) {
    throw InputError("'{}' is not a Hugging Face model name: expected owner/repo or owner/repo:quant",
                     printable(model));
  }
  std::string quant = colon == model.npos ? "" : lower_case(model.substr(colon + 1));
  if (quant == "latest") quant.clear();
  return {.repository = std::string(repository), .quant = std::move(quant), .file = std::move(file)};
}

bool is_commit(std::string_view text) { return text.size() == 40 && is_hex(text); }

bool is_etag(std::string_view text) { return (text.size() == 40 || text.size() == 64) && is_hex(text); }

bool is_safe_path(std::string_view path) {
  const std::string parts = fmt::format("/{}/", path);
  const auto holds = [&](const char* part) { return parts.find(part) != parts.npos; };
  return !holds("//") && !holds("/./") && !holds("/../") && std::ranges::none_of(path, is_control);
}

}  // namespace sluice::hub
