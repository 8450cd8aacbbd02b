// Times the compiling of JSON schemas and the masks along their valid instances, on one thread.
//
//   mask_benchmark TOKENIZER SCHEMAS [VOCABULARY_SIZE]
//
// TOKENIZER is a GGUF file or a model's folder. SCHEMAS has a line of JSON for each `schema`, with `tests`
// that have `valid` and `data`, as MaskBench does. A vocabulary size adds made-up tokens to the model's.
// Every instance starts with cold caches, as a request does.
#include <algorithm>
#include <chrono>
#include <ctime>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/error.h"
#include "engine/files/gguf.h"
#include "engine/grammar/matcher.h"
#include "engine/grammar/token_index.h"
#include "engine/schema/json_schema.h"
#include "engine/tokenizer/characters.h"
#include "engine/tokenizer/load.h"

namespace sluice {
namespace {

using Json = nlohmann::ordered_json;

// In microseconds. The mean is of CPU time, which other work on the machine disturbs less.
class Timings {
 public:
  void measure_batch(const auto& work) {
    const std::clock_t start = std::clock();
    work();
    cpu_ += 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  }

  void measure_one(const auto& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    each_.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count());
  }

  void measure(const auto& work) {
    measure_batch([&] { measure_one(work); });
  }

  void print(std::string_view name) {
    std::ranges::sort(each_);
    fmt::print("{:8} {:6} times   mean {:8.1f} us   median {:8.1f}   99% {:8.1f}   most {:8.1f}\n", name,
               each_.size(), cpu_ / static_cast<double>(each_.size()), each_.at(each_.size() / 2),
               each_.at(each_.size() * 99 / 100), each_.back());
  }

 private:
  double cpu_ = 0;
  std::vector<double> each_;
};

// The same ids, and more: a quarter are ideographs, as in multilingual models, and the rest join two tokens.
Tokenizer enlarged(const Tokenizer& base, int size) {
  Vocabulary vocabulary{.merges = std::vector<Merge>(), .eos = base.eos()};
  for (Token token = 0; token < base.size(); ++token) {
    vocabulary.tokens.push_back(
        {std::string(base.piece(token)), base.is_control(token) ? TokenType::control : TokenType::normal});
  }
  std::mt19937 random(1);
  const auto any_piece = [&] { return base.piece(static_cast<Token>(random() % base.size())); };
  while (std::ssize(vocabulary.tokens) < size) {
    std::string piece;
    if (vocabulary.tokens.size() % 4 == 0) {
      for (size_t count = 1 + random() % 3; count > 0; --count)
        append_character(piece, 0x4E00 + random() % 8000);
    } else {
      piece = any_piece();
      piece += replace_all(any_piece(), " ", "");
    }
    vocabulary.tokens.push_back({piece});
  }
  return Tokenizer(std::move(vocabulary));
}

// With a space after each comma and colon, as models write.
std::string spaced(const Json& value) {
  if (!value.is_structured()) return value.dump();
  std::string text;
  for (const auto& [key, item] : value.items()) {
    text += (text.empty() ? "" : ", ") + (value.is_object() ? Json(key).dump() + ": " : "") + spaced(item);
  }
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

void run(const std::filesystem::path& model, const char* schemas, int size) {
  const Tokenizer tokenizer = is_directory(model) ? load_tokenizer(model) : load_tokenizer(GgufFile(model));
  const Tokenizer larger = size > tokenizer.size() ? enlarged(tokenizer, size) : tokenizer;
  Timings indexing;
  Timings compiling;
  Timings masking;
  std::shared_ptr<const grammar::TokenIndex> index;
  indexing.measure([&] { index = std::make_shared<const grammar::TokenIndex>(larger); });

  int refused = 0;
  int strayed = 0;
  std::ifstream file(schemas);
  for (std::string line; std::getline(file, line);) {
    const Json entry = Json::parse(line);
    const std::string schema = entry["schema"].dump();
    Constraint constraint;
    try {
      compiling.measure([&] {
        constraint.grammar = compile_json_schema(schema, SchemaUse::strict_reply);
        const Matcher matcher(constraint, {}, index);
      });
    } catch (const InputError&) {
      ++refused;
      continue;
    }
    for (const Json& test : entry["tests"]) {
      if (!test["valid"].get<bool>()) continue;
      const std::vector<Token> tokens = tokenizer.encode(spaced(test["data"]), {.parse_special = false});
      Matcher matcher(constraint, {}, index);
      bool allowed = true;
      masking.measure_batch([&] {
        for (size_t i = 0; i < tokens.size() && allowed; ++i) {
          masking.measure_one([&] {
            allowed = matcher.allowed().allows(tokens[i]);
            if (allowed) matcher.accept(tokens[i]);
          });
        }
      });
      strayed += allowed ? 0 : 1;
    }
  }
  fmt::print("{} tokens; {} schemas refused, {} valid instances cut short\n", larger.size(), refused,
             strayed);
  indexing.print("index");
  compiling.print("compile");
  masking.print("mask");
}

}  // namespace
}  // namespace sluice

int main(int count, char** arguments) {
  if (count < 3) {
    fmt::print(stderr, "usage: mask_benchmark TOKENIZER SCHEMAS [VOCABULARY_SIZE]\n");
    return 2;
  }
  sluice::run(arguments[1], arguments[2], count > 3 ? std::stoi(arguments[3]) : 0);
}
