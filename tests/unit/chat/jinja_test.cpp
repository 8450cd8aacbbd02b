// What the comparisons with Jinja in tests/templates/ cannot see: origins, errors, limits and threads.
#include <random>
#include <thread>

#include "server/jinja/json.h"
#include "server/jinja/template.h"
#include "tests/unit/chat/prompts.h"

namespace sluice::jinja {
namespace {

PromptText render(std::string_view source, std::string_view variables = "{}", int64_t steps = kMaxSteps) {
  return Template(source).render(parse_json(variables).dict(), steps);
}

std::string failure(std::string_view source, int64_t steps = kMaxSteps) {
  return error_of([&] { return render(source, "{}", steps); });
}

std::string times(int count, std::string_view text) {
  std::string out;
  for (int i = 0; i < count; ++i) out += text;
  return out;
}

TEST_CASE("each operation keeps the origin of each character") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"'<' + u + '>'", "<«a b»>"},
      {"u ~ 1 ~ u", "«a b»1«a b»"},
      {"('<' + u + '>')[::-1]", ">«b a»<"},
      {"('<<' + u)[1:3]", "<«a»"},
      {"(u + '|') * 2", "«a b»|«a b»|"},
      {"(' <' + u + ' ') | trim | upper", "<«A B»"},
      {"u.split() | join('|')", "«a»|«b»"},
      {"'<x>'.replace('x', u)", "<«a b»>"},
      {"u.replace(' ', '|')", "«a»|«b»"},
      {"u.partition(' ') | join", "«a b»"},
      {"'<%4s>' % u", "< «a b»>"},
      {"'<{!r}>'.format(u)", "<'«a b»'>"},
      {"format % (60, '>')", "«<|»>"},
      {"d | tojson", R"({"«k\n»": ["«é»", 1]})"},
      {"d | tojson(ensure_ascii=true)", "{\"«k\\n»\": [\"«\\u00e9»\", 1]}"},
      {"d", R"({'«k\n»': ['«é»', 1]})"},
      {"u | indent(1, true)", " «a b»"},
      {"u | urlencode", "«a%20b»"},
      {"strftime_now(u)", "«a b»"},
  };
  const auto* variables = R"({"u": "a b", "d": {"k\n": ["é", 1]}, "format": "%c|%s"})";
  for (const auto& [expression, expected] : cases) {
    CHECK(marked(render("{{ " + expression + " }}", variables)) == expected);
  }
}

TEST_CASE("no chain of operations confuses the user's letters with the template's") {
  // The user writes only u and é, and the template only z. No operation turns one into the other.
  // clang-format off
  const std::vector<std::string> operations = {
      "s + u", "'z' ~ s", "s ~ s", "s[1:]", "s[:-1]", "s[::-1]", "s[::2]", "s | upper", "s | title", "s | e",
      "s | trim('zu')", "s.replace('z', u)", "s.replace('u', 'z')", "s.split('é') | join('z')", "wrap(s)",
      "s | list | sort | join", "'z%sz' % s", "'{:z>9}'.format(s)", "s | center(9)", "[s] | tojson",
      "s | truncate(4, end='z')", "s | wordwrap(3)", "s.rpartition('z')[0] + u"};
  // clang-format on
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::string source = "{% macro wrap(x) %}z{{ x }}z{% endmacro %}{% set s = 'z' + u %}";
    for (int i = 0; i < 8; ++i)
      source += "{% set s = " + operations[random() % operations.size()] + " %}{{ s }}";
    const PromptText prompt = render(source, R"({"u": "uéu"})");
    std::string trusted = prompt.text;
    std::string untrusted;
    for (const auto& [begin, end] : prompt.untrusted) {
      untrusted += trusted.substr(begin, end - begin);
      trusted.replace(begin, end - begin, end - begin, '.');
    }
    CAPTURE(source, marked(prompt));
    REQUIRE(trusted.find_first_of("uUéÉ") == std::string::npos);
    REQUIRE(untrusted.find_first_of("zZ.") == std::string::npos);
  }
}

TEST_CASE("a template saved with CRLF or a byte order mark renders as a clean one") {
  CHECK(render("\xEF\xBB\xBF  {% if true %}\r\na\r\n{{ 'b\r\nc' }}{% endif %}\r\n\r\n").text == "a\nb\nc");
}

TEST_CASE("an error names its line and its cause") {
  CHECK(has(failure("a\n{{ 1 | nope }}"), "line 2: there is no filter named 'nope'"));
  CHECK(has(failure("{#\n#}\n{% nope %}"), "line 3: unknown or misplaced tag 'nope'"));
  CHECK(has(failure("{% if 1 %}"), "line 1: expected 'endif', found the end of the template"));
  CHECK(has(failure("\n\n{{ {}.role + 'a' }}"), "line 3: 'role' is undefined"));
  CHECK(failure("{{ raise_exception('No {} ' ~ 1) }}") == "No {} 1");
}

TEST_CASE("a template that never ends runs out of steps") {
  CHECK(has(failure("{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}"),
            "steps"));
  for (const char* source : {
           "{% set l = [1] %}{% for x in l %}{{ l.append(x) }}{% endfor %}",
           "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
           "{% set n = namespace(a=1, b=1) %}{% for i in range(60) %}{% set n.a, n.b = [n.a] * 2, [n.b] * 2 "
           "%}"
           "{% endfor %}{{ n.a == n.b }}",
           "{% set s = 'a' * 99999 %}{% for i in range(999) %}{{ 'b' in s }}{% endfor %}",
       }) {
    CHECK(has(failure(source, 100'000), "steps"));
  }
}

TEST_CASE("a value too large is refused") {
  CHECK(has(failure("{{ 'ab' * 10 ** 12 }}"), "limit of 64 MiB"));
  CHECK(has(failure("{{ 'a' | center(10 ** 12) }}"), "limit of 64 MiB"));
  CHECK(has(failure("{{ '%999999999999d' % 1 }}"), "limit of 64 MiB"));
  CHECK(has(failure("{{ range(10 ** 12) }}"), "limit of 1048576 items"));
  CHECK(has(failure("{{ [1] * 10 ** 12 }}"), "limit of 1048576 items"));
  CHECK(has(failure("{{ 9 ** (9 ** 9) }}"), "limit of 128 bits"));
  CHECK(has(failure(std::string(kMaxSourceBytes + 1, 'a')), "limit of 1 MiB"));
}

TEST_CASE("deep syntax is refused before the stack overflows") {
  constexpr int kDepth = 20'000;
  for (const char* opener :
       {"(", "[", "{1:", "not ", "-", "1 + ", "a.", "f(", "a[", "1 if 1 else ", "a | d | "}) {
    CAPTURE(opener);
    CHECK(has(failure("{{ " + times(kDepth, opener) + "a }}"), "nested past the limit"));
  }
  CHECK(has(failure(times(kDepth, "{% if 1 %}")), "nested past the limit"));
  CHECK(has(failure("{% set " + times(kDepth, "(")), "nested past the limit"));
  CHECK(has(error_of([] { return parse_json(times(kDepth, "[")); }), "nested past the limit"));
}

TEST_CASE("deep calls and values are refused before the stack overflows") {
  const std::string deep =
      "{% set n = namespace(a=(), b=()) %}"
      "{% for i in range(100000) %}{% set n.a, n.b = (n.a,), (n.b,) %}{% endfor %}";
  CHECK(render(deep + "freed").text == "freed");
  for (const char* use : {"{{ n }}", "{{ n.a | tojson }}", "{{ n.a == n.b }}", "{{ {n.a: 1} }}"}) {
    CHECK(has(failure(deep + use), "nested past the limit"));
  }
  for (const char* source : {"{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
                             "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}",
                             "{% set l = [] %}{{ l.append(l) }}{{ l }}"}) {
    CHECK(has(failure(source), "nested past the limit"));
  }
}

TEST_CASE("a cycle does not outlive the rendering") {
  for (const char* source : {
           "{% set l = [held] %}{{ l.append(l) }}",
           "{% set d = {1: held} %}{{ d.update(d=d) }}",
           "{% set n = namespace(a=held) %}{% set n.n = n %}{{ 1 / 0 }}",
           "{% macro m() %}{{ held }}{% endmacro %}",
           "{% for x in [held] %}{{ loop.changed(loop) }}{% endfor %}",
       }) {
    auto held = make_object<Dict>();
    const std::weak_ptr<Dict> watcher = held;
    auto variables = make_object<Dict>();
    variables->set("held", std::move(held));
    const Template parsed(source);
    error_of([&] { return parsed.render(*variables); });
    variables.reset();
    CAPTURE(source);
    CHECK(watcher.expired());
  }
}

TEST_CASE("adding to a string piece by piece takes linear work") {
  const int pieces = GENERATE(1'000, 10'000);
  for (const char* addition :
       {"{% set n.out = n.out + '<' + u + '>' %}", "{% set n.out = n.out ~ '<' ~ u ~ '>' %}",
        "{% set n.out %}{{ n.out }}<{{ u }}>{% endset %}"}) {
    const std::string source = "{% set n = namespace(out='') %}{% for i in range(" + std::to_string(pieces) +
                               ") %}" + addition + "{% endfor %}{{ n.out }}";
    CHECK(marked(render(source, R"({"u": "piece"})", 100 * pieces)) == times(pieces, "<«piece»>"));
  }
}

TEST_CASE("threads share a template without seeing each other's strings") {
  const Template shared("{% for i in range(2000) %}{{ 'a' + u }}{% endfor %}");
  std::vector<std::string> results(4);
  std::vector<std::jthread> threads(results.size());
  for (size_t i = 0; i < results.size(); ++i) {
    threads[i] = std::jthread(
        [&, i] { results[i] = shared.render(parse_json(fmt::format(R"({{"u": "{}"}})", i)).dict()).text; });
  }
  threads.clear();
  for (size_t i = 0; i < results.size(); ++i) CHECK(results[i] == times(2000, fmt::format("a{}", i)));
}

}  // namespace
}  // namespace sluice::jinja
