#include "engine/grammar/matcher.h"

#include <cmath>
#include <random>

#include "engine/error.h"
#include "engine/grammar/gbnf.h"
#include "engine/grammar/trigger_pattern.h"
#include "tests/unit/support/catch.h"
#include "tests/unit/tokenizer/vocabularies.h"

namespace sluice {
namespace {

using testing::add_token;

constexpr Token kEnd = 256;
constexpr Token kCall = 257;   // a control token
constexpr Token kThink = 258;  // an added one

// Bytes, and runs of parts that include broken characters. Some runs occur twice.
const Tokenizer& tokenizer() {
  static const Tokenizer tokenizer = [] {
    Vocabulary vocabulary = testing::byte_vocabulary();
    vocabulary.eos = add_token(vocabulary, {"<end>", TokenType::control});
    add_token(vocabulary, {"<call>", TokenType::control});
    add_token(vocabulary, {"<think>", TokenType::added});
    add_token(vocabulary, {"padding", TokenType::unused});
    std::mt19937 random(1);
    const testing::Pieces plain = {"a", "b", "ab", " ", ",", "1", "é", "語", "🦀", "(", ")"};
    testing::Pieces all = {"\"", "\",", "\\", "\n", "\xE8", "\xAA\x9E"};
    all.insert(all.end(), plain.begin(), plain.end());
    for (int i = 0; i < 400; ++i) {
      add_token(vocabulary, {testing::random_text(random, i % 2 == 0 ? plain : all, i % 10 == 0 ? 20 : 4)});
    }
    return Tokenizer(std::move(vocabulary));
  }();
  return tokenizer;
}

Matcher matcher_for(const Constraint& constraint, const std::vector<Token>& preserved = {}) {
  static MatcherFactory factory(tokenizer());
  return factory.make(constraint, preserved);
}

Constraint gbnf(const std::string& text) { return {.grammar = compile_gbnf(text, &tokenizer())}; }

Matcher after(Matcher matcher, std::string_view text) {
  for (const uint8_t byte : text) matcher.accept(byte);
  return matcher;
}

bool takes(Matcher matcher, Token token) {
  try {
    matcher.accept(token);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

// Writes random replies. Each mask must equal a trial of every token.
void check_masks(const Constraint& constraint, const std::vector<Token>& preserved = {}) {
  std::mt19937 random(1);
  for (int reply = 0; reply < 3; ++reply) {
    Matcher matcher = matcher_for(constraint, preserved);
    for (int step = 0; step < 20; ++step) {
      const TokenMask mask = matcher.allowed();
      std::vector<Token> masked;
      std::vector<Token> tried;
      for (Token token = 0; token < tokenizer().size(); ++token) {
        if (mask.allows(token)) masked.push_back(token);
        if (takes(matcher, token)) tried.push_back(token);
      }
      REQUIRE(masked == tried);
      REQUIRE(!masked.empty());
      REQUIRE(mask.allows(kEnd) == matcher.is_complete());
      if (std::erase(masked, kEnd); masked.empty()) break;
      matcher.accept(masked[random() % masked.size()]);
    }
  }
}

TEST_CASE("a mask holds exactly the tokens that can be accepted") {
  const std::string character = "\nc ::= [^\"\\\\\\x00-\\x1F] | \"\\\\\" [\"nb]";
  for (const char* root : {
           R"(root ::= c* "\"," root?)",
           R"(root ::= c{3,12} "\"")",
           R"(root ::= (c{0,5} "\",")+)",
           R"(root ::= c{0,90} "\"")",
           R"(root ::= c{70,100000} "\"")",
           R"(root ::= c{2} [ab]* | .{4} "\n")",
           R"(root ::= (c{16} | c{3} "a"{30}) "\n")",
           R"(root ::= [^a]* "ab" .{0,3})",
           R"(root ::= ([ab1]+ | "(" root [)]) ("," " "? root)*)",
           R"(root ::= [é語]{2,70} "🦀")",
           R"(root ::= ("a" | <call>) !<[97]>{2} (<think> | "<t") c*)",
       }) {
    CAPTURE(root);
    check_masks(gbnf(root + character));
  }
}

TEST_CASE("masks are exact for intersections and differences") {
  GrammarBuilder builder;
  const auto part = [&](const std::string& body) { return parse_gbnf(builder, "root ::= " + body); };
  for (const Symbol root : {
           builder.intersection(part(R"(.* "ab" .*)"), part(".{0,14}")),
           builder.intersection(part(R"(.* "1")"), part(".{25,100000}")),
           builder.difference(part(R"([^"]* "\"")"), part(R"(("a" | "ab" | "é") "\"")")),
           builder.difference(part(".{0,2}"), part(R"("a" .?)")),
           builder.sequence({builder.text_without({"ab", "語"}), part(R"("ab(" [ab]* [)])")}),
       }) {
    CAPTURE(root.id);
    check_masks({.grammar = builder.compile(root)});
  }
}

TEST_CASE("masks are exact before a trigger") {
  Constraint constraint = gbnf(R"(root ::= ("a" | "b," | <call>) [ab1]{3} .*)");
  constraint.trigger_words = {"aa", "b,", "1 "};
  constraint.trigger_tokens = {kCall, kThink};
  check_masks(constraint);
  check_masks(constraint, {kCall});
}

TEST_CASE("a count within a count stays within the budget") {
  Matcher matcher = matcher_for(gbnf(R"(root ::= ([^\n]{1,200} "\n"?){1,50})"));
  for (int length = 0; length < 10'000; ++length) {
    if (length % 50 == 0) REQUIRE(matcher.allowed().allows('a'));
    matcher.accept('a');
  }
  CHECK_FALSE(matcher.allowed().allows('a'));
}

TEST_CASE("a character may be split over tokens, but not broken") {
  Matcher matcher = after(matcher_for(gbnf("root ::= [語-誠]")), "\xE8\xAA");
  CHECK(matcher.allowed().allows(0x9E));
  CHECK_FALSE(matcher.allowed().allows(0x9D));
  CHECK_FALSE(matcher.allowed().allows('a'));
  CHECK_FALSE(matcher.allowed().allows(kEnd));
  CHECK(after(matcher, "\x9E").allowed().allows(kEnd));
}

TEST_CASE("a control token is not text, unless it is preserved") {
  CHECK_FALSE(matcher_for(gbnf("root ::= .*")).allowed().allows(kCall));
  CHECK_FALSE(matcher_for(gbnf("root ::= .+")).allowed().allows(kEnd));
  CHECK(matcher_for(gbnf("root ::= .*")).allowed().allows(kThink));
  CHECK(matcher_for(gbnf(R"(root ::= "<call>")"), {kCall}).allowed().allows(kCall));
  CHECK_FALSE(matcher_for(gbnf(R"(root ::= "<c>")"), {kCall}).allowed().allows(kCall));
}

TEST_CASE("a token terminal takes that token, and not its spelling") {
  Matcher matcher = matcher_for(gbnf(R"(root ::= <think> !<call>* <[257]> "a" <end>)"));
  CHECK_FALSE(matcher.allowed().allows('<'));
  matcher.accept(kThink);
  CHECK(matcher.allowed().allows(0xFF));
  CHECK_FALSE(matcher.allowed().allows(kEnd));
  matcher.accept(kCall);
  CHECK_FALSE(matcher.allowed().allows('b'));
  CHECK(after(matcher, "a").allowed().allows(kEnd));
}

TEST_CASE("a copy is unmoved by what the original accepts") {
  Matcher matcher = after(matcher_for(gbnf(R"x(root ::= "(" root ")" | "a")x")), "((a");
  const Matcher copy = matcher;
  matcher.accept(')');
  matcher.accept(')');
  CHECK(matcher.is_complete());
  CHECK_FALSE(after(copy, ")").is_complete());
  CHECK(after(copy, "))").is_complete());
}

TEST_CASE("a prefill is matched first") {
  Constraint constraint = gbnf(R"(root ::= "ab" "1"+)");
  constraint.prefill = "ab1";
  CHECK(matcher_for(constraint).is_complete());
  constraint.prefill = "so ab";
  CHECK_THROWS_AS(matcher_for(constraint), InputError);
  constraint.trigger_words = {"ab"};
  CHECK_FALSE(matcher_for(constraint).allowed().allows('2'));
}

TEST_CASE("a lazy grammar matches from where its trigger starts") {
  Constraint constraint = gbnf(R"(root ::= "ab" "1")");
  SECTION("a word") { constraint.trigger_words = {"ab"}; }
  SECTION("a pattern") { constraint.trigger_patterns = {std::make_shared<TriggerPattern>("a+b", false)}; }
  SECTION("a group") {
    constraint.trigger_patterns = {std::make_shared<TriggerPattern>("(x)?.* (ab)", true)};
  }
  Matcher free = after(matcher_for(constraint), "b, a");
  CHECK(free.allowed().allows('2'));
  CHECK(free.allowed().allows(kEnd));
  Matcher held = after(free, "b");
  CHECK_FALSE(held.allowed().allows('2'));
  CHECK_FALSE(held.allowed().allows(kEnd));
  CHECK(after(held, "1").is_complete());
}

TEST_CASE("a trigger pattern that backtracks without end is stopped") {
  Constraint constraint = gbnf("root ::= .*");
  constraint.trigger_patterns = {std::make_shared<TriggerPattern>("(a|aa|a?)+[bc]", false)};
  CHECK_THROWS_AS(after(matcher_for(constraint), std::string(100, 'a')), InputError);
}

TEST_CASE("a mask bans every other logit, those beyond the vocabulary too") {
  std::mt19937 random(1);
  for (const size_t count : {100, 200, 300}) {
    TokenMask mask(200, false);
    std::vector<bool> expected(300);
    for (Token token = 64; token < 200; ++token) mask.set(token, expected[token] = random() % 2 == 0);
    std::vector<float> logits(count, 1);
    mask.apply(logits);
    for (size_t token = 0; token < count; ++token)
      REQUIRE(logits[token] == (expected[token] ? 1 : -INFINITY));
  }
}

}  // namespace
}  // namespace sluice
