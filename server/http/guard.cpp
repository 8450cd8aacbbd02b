#include "server/http/guard.h"

#include <arpa/inet.h>
#include <fmt/ranges.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

#include <algorithm>
#include <span>

#include "engine/error.h"
#include "server/http/error.h"
#include "server/text.h"

namespace sluice {
namespace {

// Decided by spelling alone: what a name resolves to is up to whoever owns it.
bool is_loopback(const std::string& name) {
  in_addr v4{};
  in6_addr v6{};
  if (inet_pton(AF_INET, name.c_str(), &v4) == 1) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
  if (inet_pton(AF_INET6, name.c_str(), &v6) == 1) return IN6_IS_ADDR_LOOPBACK(&v6);
  return name == "localhost";
}

// "Example.com:80" gives "example.com", and "[::1]:80" gives "::1".
std::string host_name(std::string_view authority) {
  if (authority.starts_with('[')) return lower_case(authority.substr(1, authority.find(']') - 1));
  return lower_case(authority.substr(0, authority.find(':')));
}

// "https://example.com:80" gives "example.com:80". The origin "null" has none.
std::string_view authority_of(std::string_view origin) {
  const size_t scheme_end = origin.find("://");
  return scheme_end == std::string_view::npos ? "" : origin.substr(scheme_end + 3);
}

std::string_view presented_key(const HttpRequest& request) {
  constexpr std::string_view kScheme = "bearer ";
  std::string_view key = request.header("authorization");
  if (key.empty()) key = request.header("x-api-key");
  if (lower_case(key).starts_with(kScheme)) key.remove_prefix(kScheme.size());
  return trim(key);
}

}  // namespace

std::vector<std::string> parse_key_file(std::string_view text) {
  std::vector<std::string> keys = split_list(text, "\r\n");
  std::erase_if(keys, [](const std::string& line) { return line.starts_with('#'); });
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!std::ranges::all_of(keys[i], [](char letter) { return letter > ' ' && letter <= '~'; })) {
      throw InputError("key {} holds a space or a character that is not ASCII; write one key a line", i + 1);
    }
  }
  return keys;
}

Guard::Guard(std::string_view address, AccessOptions options) : options_(std::move(options)) {
  const bool local = is_loopback(lower_case(address));
  const bool keyless = options_.api_keys.empty();
  if (!local && keyless && !options_.allow_unauthenticated) {
    throw InputError(
        "--host {} lets other machines use this server: set --api-key or --api-key-file, or pass "
        "--allow-unauthenticated to serve everyone who can reach it",
        address);
  }
  // Containers and probes reach a server by names that it cannot know, and a key stops a rebound page.
  checks_host_ = (local && keyless) || !options_.allowed_hosts.empty();
  for (const std::string& key : options_.api_keys) key_digests_.push_back(digest(key));
}

HttpHeaders Guard::check_site(const HttpRequest& request) const {
  const std::string_view host = request.header("host");
  if (checks_host_ && !host.empty() && !allows_host(host)) {
    throw HttpError(403, fmt::format("the host '{}' is not allowed; list it in --allowed-hosts", host),
                    "host_not_allowed");
  }
  const std::string origin(request.header("origin"));
  const bool own_page = !host.empty() && lower_case(authority_of(origin)) == lower_case(host);
  if (origin.empty() || own_page) return {};
  if (!allows_origin(origin)) {
    throw HttpError(403, fmt::format("the origin '{}' is not allowed; list it in --cors-origins", origin),
                    "origin_not_allowed");
  }
  HttpHeaders headers{{"Access-Control-Allow-Origin", origin}, {"Vary", "Origin"}};
  if (options_.cors_credentials) headers["Access-Control-Allow-Credentials"] = "true";
  if (request.method == "OPTIONS") {
    // To a browser, "*" does not cover Authorization, so name what it asked for.
    const std::string_view asked = request.header("access-control-request-headers");
    const bool echo = options_.cors_headers == "*" && !asked.empty();
    headers["Access-Control-Allow-Headers"] = echo ? asked : options_.cors_headers;
    headers["Access-Control-Allow-Methods"] = options_.cors_methods;
  }
  return headers;
}

int Guard::authenticate(const HttpRequest& request) const {
  if (key_digests_.empty()) return 0;
  // Digests have one length and all are compared, so the time taken tells nothing about a key.
  const Digest presented = digest(presented_key(request));
  int number = 0;
  for (size_t i = 0; i < key_digests_.size(); ++i) {
    const bool equal = CRYPTO_memcmp(presented.data(), key_digests_[i].data(), presented.size()) == 0;
    if (equal) number = static_cast<int>(i) + 1;
  }
  if (number == 0) throw HttpError(401, "Invalid API Key", "invalid_api_key");
  return number;
}

std::string Guard::key_name(int number) const {
  constexpr size_t kNameBytes = 16;
  if (number == 0) return "";
  return fmt::format("key-{:02x}", fmt::join(std::span(key_digests_[number - 1]).first(kNameBytes), ""));
}

Guard::Digest Guard::digest(std::string_view key) {
  Digest result{};
  SHA256(reinterpret_cast<const unsigned char*>(key.data()), key.size(), result.data());
  return result;
}

bool Guard::allows_host(std::string_view host) const {
  const std::string name = host_name(host);
  return is_loopback(name) || std::ranges::any_of(options_.allowed_hosts, [&](const std::string& allowed) {
           return allowed == "*" || host_name(allowed) == name;
         });
}

bool Guard::allows_origin(std::string_view origin) const {
  return std::ranges::any_of(options_.cors_origins, [&](std::string_view allowed) {
    if (allowed == "localhost") return is_loopback(host_name(authority_of(origin)));
    if (allowed.ends_with('/')) allowed.remove_suffix(1);  // as copied from an address bar
    return allowed == "*" || lower_case(allowed) == lower_case(origin);
  });
}

}  // namespace sluice
