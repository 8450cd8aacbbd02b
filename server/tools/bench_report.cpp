#include "server/tools/bench_report.h"

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <nlohmann/json.hpp>

#include "engine/files/faults.h"
#include "engine/files/json_file.h"
#include "server/api/json.h"
#include "server/text.h"

namespace sluice {
namespace {

constexpr std::string_view kFormat = "sluice-bench";
constexpr int kVersion = 1;

template <typename T>
T require(const nlohmann::json& object, const std::string& key) {
  std::optional<T> value = find_field<T>(object, key);
  if (!value) throw InputError("{} is missing", key);
  return *std::move(value);
}

BenchReport parse_report(const nlohmann::json& file) {
  if (find_field<std::string>(file, "format") != kFormat || !file.value("cases", nlohmann::json()).is_array())
    throw InputError("not a file that `sluice bench --json` wrote");
  if (const int version = require<int>(file, "version"); version != kVersion)
    throw InputError("the file is of version {}, and this build reads version {}", version, kVersion);

  BenchReport report{require<std::string>(file, "model"), require<std::string>(file, "backend")};
  for (const nlohmann::json& entry : file.at("cases")) {
    const BenchCase& read =
        report.cases.emplace_back(BenchCase{require<std::string>(entry, "kind"), require<int>(entry, "depth"),
                                            require<int>(entry, "rows"), require<float>(entry, "seconds")});
    if (read.rows <= 0 || read.seconds <= 0) throw InputError("a case's rows and seconds must be positive");
  }
  return report;
}

}  // namespace

void write_bench_report(const BenchReport& report, const std::filesystem::path& path) {
  Json json = {{"format", kFormat},
               {"version", kVersion},
               {"sluice", SLUICE_VERSION},
               {"model", report.model},
               {"backend", report.backend},
               {"weight_bytes", report.weight_bytes},
               {"cache_bytes_per_token", report.cache_bytes_per_token},
               {"limits", nullptr},
               {"cases", Json::array()}};
  if (report.limits) {
    json["limits"] = {{"bytes_per_second", report.limits->bytes_per_second},
                      {"integer_operations_per_second", report.limits->integer_operations_per_second},
                      {"float_operations_per_second", report.limits->float_operations_per_second}};
  }
  for (const BenchCase& timed : report.cases) {
    json["cases"].push_back({{"kind", timed.kind},
                             {"depth", timed.depth},
                             {"rows", timed.rows},
                             {"seconds", timed.seconds},
                             {"tokens_per_second", timed.tokens_per_second()},
                             {"bytes_per_second", timed.bytes / timed.seconds},
                             {"operations_per_second", timed.operations / timed.seconds}});
  }
  std::ofstream file(path);
  if (!(file << to_text(json) << '\n' << std::flush))
    throw InputError("cannot write {}: {}", path.string(), std::generic_category().message(errno));
}

BenchReport read_bench_report(const std::filesystem::path& path) {
  const nlohmann::json file = read_json_file(path);
  return naming_file(path, [&] { return parse_report(file); });
}

void print_comparison(const BenchReport& before, const BenchReport& after) {
  std::string table;
  for (const BenchCase& now : after.cases) {
    const auto then = std::ranges::find_if(before.cases, [&](const BenchCase& other) {
      return other.kind == now.kind && other.depth == now.depth && other.rows == now.rows;
    });
    if (then == before.cases.end()) continue;
    table +=
        fmt::format("{:<8}{:>7}{:>8}{:>14.1f}{:>14.1f}{:>8.2f}\n", one_line(now.kind), now.depth, now.rows,
                    then->tokens_per_second(), now.tokens_per_second(), then->seconds / now.seconds);
  }
  if (table.empty()) throw InputError("the two runs have no case in common");
  fmt::print("Before: {}; {}\n", one_line(before.model), one_line(before.backend));
  fmt::print("After:  {}; {}\n\n", one_line(after.model), one_line(after.backend));
  fmt::print("{:<8}{:>7}{:>8}{:>14}{:>14}{:>8}\n{}", "", "depth", "rows", "tok/s before", "tok/s after",
             "ratio", table);
}

}  // namespace sluice
