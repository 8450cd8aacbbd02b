#include "server/hub/hub_client.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "engine/error.h"
#include "server/hub/progress.h"
#include "server/hub/text.h"

namespace sluice::hub {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr int kMaxRetries = 6;         // in a row without progress: 16 seconds of waiting in all
constexpr auto kFirstWait = 250ms;     // doubles each time
constexpr auto kLongestWait = 300s;    // the hub's rate limits reset within this
constexpr int kMaxListingPages = 200;  // of 1,000 files each

bool may_pass(long status) {
  return status == 408 || status == 429 || status == 500 || (status >= 502 && status <= 504);
}

// From `RateLimit: "api";r=<requests left>;t=<seconds to reset>`, or else from Retry-After.
std::chrono::seconds requested_wait(const Reply& reply) {
  constexpr std::string_view kExhausted = "r=0;t=";
  std::string limit = reply.header("ratelimit");
  std::erase(limit, ' ');
  const size_t found = limit.find(kExhausted);
  const std::string seconds =
      found != limit.npos ? limit.substr(found + kExhausted.size()) : reply.header("retry-after");
  return std::min(std::chrono::seconds(leading_number(seconds)), kLongestWait);
}

std::string reason_for(const Reply& reply) {
  std::string message = reply.header("x-error-message");
  const json body = json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  if (message.empty() && body.contains("error") && body["error"].is_string()) message = body["error"];
  return fmt::format("HTTP {}{}{}", reply.status, message.empty() ? "" : ": ", printable(message));
}

void add_files(const json& page, std::vector<File>& files) {
  for (const json& entry : page.get_ref<const json::array_t&>()) {
    if (entry.at("type") != "file") continue;
    const json& content = entry.contains("lfs") && entry["lfs"].is_object() ? entry["lfs"] : entry;
    files.push_back({.path = entry.at("path"), .size = content.at("size"), .etag = content.at("oid")});
  }
}

}  // namespace

HubClient::HubClient(const Connection& connection, std::string repository, const Interruption& interruption)
    : http_(connection, interruption),
      endpoint_(connection.endpoint),
      repository_(std::move(repository)),
      has_token_(!connection.token.empty()),
      interruption_(interruption) {}

Snapshot HubClient::list() try {
  const std::string api = fmt::format("{}/api/models/{}", endpoint_, repository_);
  Snapshot snapshot{.commit = json::parse(get(api + "/revision/main").body).at("sha"), .files = {}};
  if (!is_commit(snapshot.commit)) {
    throw InputError("the hub gave '{}' as the commit of {}", printable(snapshot.commit), repository_);
  }
  std::string url = fmt::format("{}/tree/{}?recursive=true", api, snapshot.commit);
  for (int page = 0; !url.empty(); ++page) {
    if (page == kMaxListingPages) {
      throw InputError("the listing of {} is longer than {} pages", repository_, kMaxListingPages);
    }
    const Reply reply = get(url);
    add_files(json::parse(reply.body), snapshot.files);
    url = reply.next_page;
  }
  return snapshot;
} catch (const json::exception& error) {
  throw InputError("the hub's description of {} is malformed: {}", repository_, printable(error.what()));
}

void HubClient::download(const std::string& commit, const File& file, PartialFile& partial) {
  // A second try mends a bad partial file from an earlier run, or a fault in transit.
  for (int tries = 0; tries < 2; ++tries) {
    // Only a new furthest byte is progress: a server that ignores Range starts from zero each time.
    uint64_t furthest = partial.size();
    const auto advanced = [&] {
      return std::exchange(furthest, std::max(furthest, partial.size())) < partial.size();
    };
    retry([&] { fetch_rest(file_url(commit, file), file, partial); }, advanced);
    if (partial.matches_etag()) return;
    partial.clear();
  }
  throw InputError("{} of {} does not match its checksum, after two downloads", file.path, repository_);
}

void HubClient::check_access(const std::string& commit, const File& file) {
  const uint64_t last_byte = std::max<uint64_t>(file.size, 1) - 1;
  retry([&] { check_status(http_.get(file_url(commit, file), last_byte), file.path); });
}

Reply HubClient::get(const std::string& url) {
  Reply reply;
  retry([&] {
    reply = http_.get(url);
    check_status(reply, "the main branch");
  });
  return reply;
}

// Starts from the hub's own URL each time, since the signed one that it redirects to expires.
void HubClient::fetch_rest(const std::string& url, const File& file, PartialFile& partial) {
  if (partial.size() == file.size) return;
  Progress progress("downloading", file.path, file.size);
  bool started = false;
  const Reply reply = http_.get(url, partial.size(), [&](const Reply& head, std::string_view bytes) {
    if (!std::exchange(started, true)) {
      const bool resumes = head.header("content-range").starts_with(fmt::format("bytes {}-", partial.size()));
      if (!resumes) partial.clear();
      if (!resumes && head.status == 206) throw NetworkError("the hub sent the wrong part of " + file.path);
    }
    if (bytes.size() > file.size - partial.size()) {
      partial.clear();
      throw InputError("{} of {} is longer than its listed {} bytes", file.path, repository_, file.size);
    }
    partial.append(bytes);
    progress.update(partial.size());
  });
  if (reply.status == 416) {
    partial.clear();
    throw NetworkError("the hub cannot resume " + file.path);
  }
  check_status(reply, file.path);
  if (partial.size() < file.size) {
    throw NetworkError(fmt::format("{} ended after {} of {} bytes", file.path, partial.size(), file.size));
  }
}

void HubClient::retry(const std::function<void()>& attempt, const std::function<bool()>& advanced) {
  for (int retries = 0;; ++retries) {
    try {
      return attempt();
    } catch (const NetworkError& error) {
      if (advanced && advanced()) retries = 0;
      // A hub that has never answered means no network or a wrong address: say so at once.
      if (!has_answered_ || retries == kMaxRetries) {
        throw InputError("cannot download {}: {}", repository_, error.what());
      }
      const auto wait = std::max<std::chrono::milliseconds>(kFirstWait * (1 << retries),
                                                            std::exchange(requested_wait_, 0s));
      spdlog::warn("{}; trying again in {:g} s", error.what(), std::chrono::duration<double>(wait).count());
      interruption_.sleep(wait);
    }
  }
}

void HubClient::check_status(const Reply& reply, const std::string& subject) {
  has_answered_ = true;
  if (reply.succeeded()) return;
  const std::string reason = reason_for(reply);
  const std::string code = reply.header("x-error-code");
  if (may_pass(reply.status)) {
    requested_wait_ = requested_wait(reply);
    throw NetworkError("the hub answered " + reason);
  }
  const char* advice = has_token_ ? "use a token of an account that has access"
                                  : "set HF_TOKEN to a token of an account that has access";
  if (code == "GatedRepo") {
    throw InputError("{} is gated: ask for access on its page at Hugging Face, and {}", repository_, advice);
  }
  if (reply.status == 401 && has_token_ && reason.find("Invalid credentials") != reason.npos) {
    throw InputError("the hub rejected the token: check --hf-token, HF_TOKEN or the saved token file");
  }
  if (reply.status == 401 || code == "RepoNotFound") {
    throw InputError("{} was not found: check the name or, if it is private, {}", repository_, advice);
  }
  throw InputError("cannot get {} of {}: the hub answered {}", subject, repository_, reason);
}

std::string HubClient::file_url(const std::string& commit, const File& file) const {
  return fmt::format("{}/{}/resolve/{}/{}", endpoint_, repository_, commit, encode_path(file.path));
}

}  // namespace sluice::hub
