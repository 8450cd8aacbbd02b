#include "server/hub/environment.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <optional>

#include "engine/error.h"
#include "engine/files/text_file.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> first_set(std::initializer_list<const char*> variables) {
  for (const char* variable : variables) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

// As in Python, "~/" means the home folder even where no shell has expanded it.
std::optional<fs::path> first_path(std::initializer_list<const char*> variables) {
  const auto path = first_set(variables);
  const auto home = first_set({"HOME"});
  if (path && home && path->starts_with("~/")) return *home + path->substr(1);
  return path;
}

std::optional<fs::path> hugging_face_home() {
  if (auto home = first_path({"HF_HOME"})) return home;
  if (const auto cache = first_path({"XDG_CACHE_HOME"})) return *cache / "huggingface";
  if (const auto home = first_path({"HOME"})) return *home / ".cache/huggingface";
  return std::nullopt;
}

std::string find_token() {
  if (const auto token = first_set({"HF_TOKEN"})) return *token;
  auto file = first_path({"HF_TOKEN_PATH"});
  if (const auto home = hugging_face_home(); !file && home) file = *home / "token";
  return file && fs::exists(*file) ? read_text_file(*file) : "";
}

}  // namespace

Connection connection_from_environment(const std::string& token) {
  const uint32_t seconds = leading_number(first_set({"HF_HUB_DOWNLOAD_TIMEOUT"}).value_or(""));
  Connection connection{
      .endpoint = first_set({"MODEL_ENDPOINT", "HF_ENDPOINT"}).value_or("https://huggingface.co"),
      .token = std::string(trim(token.empty() ? find_token() : token)),
      .ca_bundle = first_set({"CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"}).value_or(""),
      .ca_folder = first_set({"SSL_CERT_DIR"}).value_or(""),
      .silence_limit = std::chrono::seconds(seconds == 0 ? 30 : std::min(seconds, 3600U)),
  };
  while (connection.endpoint.ends_with('/')) connection.endpoint.pop_back();
  if (std::ranges::any_of(connection.token, is_control)) {
    throw InputError("the Hugging Face token holds a line break or another control character");
  }
  return connection;
}

fs::path cache_from_environment() {
  if (const auto cache = first_path({"LLAMA_CACHE", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"})) return *cache;
  if (const auto home = hugging_face_home()) return *home / "hub";
  throw InputError("no folder for downloaded models: set HF_HOME or HOME");
}

fs::path assets_from_environment() {
  if (const auto assets = first_path({"HF_ASSETS_CACHE"})) return *assets;
  if (const auto home = hugging_face_home()) return *home / "assets";
  throw InputError("no cache folder: set HF_HOME or HOME");
}

bool offline_from_environment() {
  const std::string value = lower_case(first_set({"HF_HUB_OFFLINE"}).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

}  // namespace sluice::hub
