#include "engine/schema/formats.h"

#include <map>

#include "engine/error.h"

namespace sluice::schema {
namespace {

using Text = std::string;

// RFC 3339.
Text date() {
  const Text day = R"((0[1-9]|1[0-2])-(0[1-9]|1\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|(0[13578]|1[02])-31)";
  const Text year = R"([1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])";
  const Text fourth = "(0[48]|[2468][048]|[13579][26])";
  return fmt::format(R"((({0})-({1})|(\d\d{2}|{2}00)-02-29))", year, day, fourth);
}

Text time_of_day() {
  return fmt::format(R"({0}:[0-5]\d(\.\d{{1,9}})?([Zz]|[+-]{0}))", R"(([01]\d|2[0-3]):[0-5]\d)");
}

// ISO 8601, which unlike RFC 3339 may skip a unit.
Text duration() {
  const Text time = "T({0}H({0}M)?({0}S)?|{0}M({0}S)?|{0}S)";
  const Text days = "({0}Y({0}M)?({0}D)?|{0}M({0}D)?|{0}D)";
  return fmt::format(fmt::runtime("P(" + days + "(" + time + ")?|" + time + "|{0}W)"), R"(\d{1,9})");
}

// RFC 1123.
Text host_labels() { return fmt::format(R"({0}(\.{0})*)", R"([A-Za-z\d]([A-Za-z\d-]{0,61}[A-Za-z\d])?)"); }

// RFC 5321. Validators commonly want a dot in the domain, and letters after the last.
Text email() {
  return fmt::format(R"({0}(\.{0})*@{1}\.[A-Za-z]{{2,63}})", R"([\w!#$%&'*+/=?^`{|}~-]+)", host_labels());
}

Text ipv4() { return fmt::format(R"({0}(\.{0}){{3}})", R"((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d))"); }

// RFC 3986: eight groups, of which "::" stands for one or more, and an IPv4 address for the last two.
Text ipv6() {
  const Text group = R"([\dA-Fa-f]{1,4})";
  const auto up_to = [&](int count) {
    return count == 0 ? Text() : fmt::format("({0}(:{0}){{0,{1}}})?", group, count - 1);
  };
  Text forms = fmt::format("({0}:){{6}}({0}:{0}|{1})", group, ipv4());
  for (int before = 0; before <= 7; ++before) {
    forms += fmt::format("|{}::{}", up_to(before), up_to(7 - before));
    if (before <= 5) forms += fmt::format("|{}::({}:){{0,{}}}{}", up_to(before), group, 5 - before, ipv4());
  }
  return "(" + forms + ")";
}

Text uri_character(std::string_view others) {
  return fmt::format(R"(([\w.~!$&'()*+,;={}-]|%[\dA-Fa-f]{{2}}))", others);
}

// RFC 3986. `first` is a character of a path's first segment.
Text uri_after_scheme(const Text& first) {
  const Text authority =
      fmt::format(R"(({}*@)?(\[{}\]|{}*)(:\d{{0,5}})?)", uri_character(":"), ipv6(), uri_character(""));
  return fmt::format(R"((//{0}(/{1}*)?|/({2}{1}*)?|{3}+(/{1}*)?)?(\?{4}*)?(#{4}*)?)", authority,
                     uri_character(":@/"), uri_character(":@"), first, uri_character(":@/?"));
}

Text uri() { return R"([A-Za-z][A-Za-z\d+.-]*:)" + uri_after_scheme(uri_character(":@")); }
Text uri_reference() { return uri() + "|" + uri_after_scheme(uri_character("@")); }

// RFC 6570.
Text uri_template() {
  return fmt::format(R"(([!#$&(-;=?-\[\]_a-z~]|%[\dA-Fa-f]{{2}}|\{{[+#./;?&]?{0}(,{0})*\}})*)",
                     R"(\w+(\.\w+)*(:[1-9]\d{0,2}|\*)?)");
}

// RFC 6901.
Text json_pointer() { return "(/([^~/]|~[01])*)*"; }

}  // namespace

std::optional<std::string> format_pattern(std::string_view name) {
  static const Text hostname = "(?=.{1,253}$)" + host_labels();
  static const std::map<std::string_view, Text> patterns = {
      {"date", date()},
      {"time", time_of_day()},
      {"date-time", date() + "[Tt]" + time_of_day()},
      {"duration", duration()},
      {"email", email()},
      {"idn-email", email()},
      {"hostname", hostname},
      {"idn-hostname", hostname},
      {"ipv4", ipv4()},
      {"ipv6", ipv6()},
      {"uri", uri()},
      {"iri", uri()},
      {"uri-reference", uri_reference()},
      {"iri-reference", uri_reference()},
      {"uri-template", uri_template()},
      {"uuid", R"([\dA-Fa-f]{8}(-[\dA-Fa-f]{4}){3}-[\dA-Fa-f]{12})"},
      {"json-pointer", json_pointer()},
      {"relative-json-pointer", R"((0|[1-9]\d{0,8})(#|)" + json_pointer() + ")"},
  };
  if (name == "regex") throw InputError("no grammar here describes regular expressions");
  const auto found = patterns.find(name);
  if (found == patterns.end()) return std::nullopt;
  return "^(" + found->second + ")$";
}

}  // namespace sluice::schema
