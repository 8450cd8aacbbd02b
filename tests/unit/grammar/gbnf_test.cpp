#include "engine/grammar/gbnf.h"

#include <fmt/format.h>

#include "engine/grammar/automaton.h"
#include "tests/unit/support/catch.h"
#include "tests/unit/tokenizer/vocabularies.h"

namespace sluice {
namespace {

using testing::Pieces;
using testing::repeated;

std::string error_of(const std::string& gbnf, const std::string& text = "") {
  try {
    const Tokenizer tokenizer(testing::byte_vocabulary());
    compile_gbnf(gbnf, &tokenizer)->matches(text);
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

TEST_CASE("GBNF means what it says") {
  struct Case {
    std::string gbnf;
    Pieces matched;
    Pieces others;
  };
  const std::vector<Case> cases = {
      {R"(root ::= "a" "b" | "c" | )", {"ab", "c", ""}, {"a", "ac"}},
      {R"(root ::= "a"? "b"* "c"+)", {"c", "abbcc"}, {"aac", "ab"}},
      {R"(root ::= "ab"{2} "c"{ 1, } "d"{0,2})", {"ababc", "ababcccdd"}, {"abbc", "abab", "ababcddd"}},
      {R"(root ::= "a"{2}{3})", {"aaaaaa"}, {"aaaaa", "aa"}},
      {R"(root ::= [a-c_-] [^\n\]] .)", {"-é語", "bx\n"}, {"dxx", "a]x", "a\nx"}},
      {R"(root ::= [ぁ-ゟ]+ "\xE9\u8A9E\U0001F980\t\"\\")", {"ひらé語🦀\t\"\\"}, {"カé語🦀\t\"\\"}},
      {"root ::= \"#\" [#] # a comment\n", {"##"}, {"#"}},
      {"root ::=\n  (\n a-1 # one\n b_2\n) |\n b_2\n\na-1 ::= \"x\"\nb_2 ::= \"y\"", {"xy", "y"}, {"x"}},
      {"root ::= a\na ::= \"old\"\na ::= \"new\"", {"new"}, {"old"}},
      // Nothing is greedy.
      {R"(root ::= [a-z]+ "ab" [a-z]* "b")", {"aabb", "ababab"}, {"abb", "aab"}},
      {"root ::= word \"s\"\nword ::= [a-z]+ | \"(\" word \")\"", {"ss", "(s)s"}, {"s", "(s)"}},
      // Recursion on the left, in the middle and through empty rules.
      {"root ::= root \"+\" root | \"(\" root \")\" | [0-9]", {"1+2+3", "(1+(2))"}, {"1+", "(1", ""}},
      {"root ::= gap root \"a\" | \"b\"\ngap ::= gap | ", {"b", "baa"}, {"ab", ""}},
  };
  for (const auto& [gbnf, matched, others] : cases) {
    CAPTURE(gbnf);
    const auto grammar = compile_gbnf(gbnf);
    for (const std::string& text : matched) CHECK(grammar->matches(text));
    for (const std::string& text : others) CHECK_FALSE(grammar->matches(text));
  }
}

TEST_CASE("line ends and a byte-order mark change nothing") {
  for (const char* end : {"\n", "\r\n", "\r"}) {
    const std::string gbnf =
        fmt::format("\xEF\xBB\xBF# list{0}root ::= item{0}{0}item ::= \"a{0}b\"{0}", end);
    CHECK(compile_gbnf(gbnf)->matches("a\nb"));
    CHECK(error_of(gbnf + "bad ::= )").starts_with("line 6:"));
  }
}

TEST_CASE("faults in GBNF are named, with their line") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "there is no rule named root"},
      {"start ::= \"a\"", "there is no rule named root"},
      {"\nroot = \"a\"", "line 2: expected a name, a terminal or an operator, found \"= "},
      {"\"a\"", "line 1: expected a rule"},
      {"root ::= \"a\"\nunused ::= gone", "line 2: there is no rule named \"gone\""},
      {"root ::= \"a\n\n", "line 1: expected a closing quote"},
      {"root ::= [a-", "line 1: expected a closing ]"},
      {"root ::= (\n\"a\"\nb ::= \"b\"", "line 1: a ( is never closed"},
      {"root ::= * \"a\"", "line 1: expected a name, a terminal or a group, found \"*\""},
      {"root ::= [z-a]", "line 1: the range from U+007A to U+0061 runs backwards"},
      {R"(root ::= [\d])", "line 1: expected n, r, t"},
      {R"(root ::= "\u12")", "line 1: expected 4 hexadecimal digits"},
      {R"(root ::= "\U00110000")", "line 1: U+110000 is beyond Unicode"},
      {"root ::= \"\xE9\"", "line 1: the text is not valid UTF-8"},
      {"root ::= .{3,2}", "line 1: a repeat of at least 3 and at most 2"},
      {"root ::= .{99999999999}", "line 1: expected a number"},
      {"root ::= <[256]>", "line 1: there is no token 256"},
      {"root ::= <think>", "line 1: \"<think>\" is not one token"},
      {"root ::= !.", "line 1: expected a token after !"},
      {"root ::= \"a\" root", "the grammar matches no text"},
  };
  for (const auto& [gbnf, start] : cases) CHECK(error_of(gbnf).substr(0, start.size()) == start);
}

TEST_CASE("hostile grammars are refused") {
  CHECK(error_of("root ::= " + repeated("(", 100'000)) == "line 1: groups nest more than 1000 deep");
  CHECK(error_of("root ::= " + repeated(". ", 600'000)).starts_with("the grammar is longer than"));
  CHECK(error_of("root ::= root root root | root root | .", repeated("a", 5000))
            .starts_with("the grammar is too"));
  CHECK(error_of("root ::= " + repeated(".? ", 100'000), "aaa").starts_with("the grammar is too"));
}

TEST_CASE("long chains and doublings of rules take no stack and no unrolling") {
  std::string chain = "root ::= r0\nr20000 ::= \"b\"\n";
  for (int i = 0; i < 20'000; ++i) chain += fmt::format("r{} ::= (r{} \"a\")?\n", i, i + 1);
  CHECK(compile_gbnf(chain)->matches("b" + repeated("a", 20'000)));
  CHECK(compile_gbnf("root ::= \"a\"" + repeated("{1,2}", 50'000))->matches("a"));

  std::string doubling = "root ::= r0 | \"b\"\nr200 ::= \"a\"\n";
  for (int i = 0; i < 200; ++i) doubling += fmt::format("r{0} ::= r{1} r{1}\n", i, i + 1);
  CHECK_FALSE(compile_gbnf(doubling)->matches(repeated("a", 1000)));
}

TEST_CASE("a list comes back to the same state, however it is written") {
  for (const char* gbnf : {"root ::= item root | item", "root ::= root item | item", "root ::= item+",
                           "root ::= (item more)?\nmore ::= root"}) {
    CAPTURE(gbnf);
    grammar::Rules rules = compile_gbnf(gbnf + std::string("\nitem ::= \"a\" | \"(\" item \")\""))->rules();
    grammar::Automaton automaton(rules, rules.root);
    const grammar::State state = automaton.after_text(automaton.start(), "a(a)a");
    CHECK(automaton.is_complete(state));
    CHECK(automaton.after_text(state, "(a)a") == state);
  }
}

}  // namespace
}  // namespace sluice
