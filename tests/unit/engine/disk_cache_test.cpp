// The prompt cache on disk, under an engine with a fake model. Restarts and the log are tested in tests/api/.
#include "engine/disk/disk_cache.h"

#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>

#include "tests/unit/engine/rig.h"
#include "tests/unit/support/catch.h"

namespace sluice {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds kPatience{30};
constexpr size_t kPageBytes = 8 * kPageTokens;
constexpr size_t kFileBytes = kPageBytes + 206;  // as docs/prompt-cache.md has it

struct Scratch {
  ~Scratch() { fs::remove_all(path); }

  std::set<fs::path> pages() const {
    std::set<fs::path> found;
    for (const auto& entry : fs::recursive_directory_iterator(path)) {
      if (entry.path().extension() == ".page") found.insert(entry.path());
    }
    return found;
  }

  fs::path path = fs::temp_directory_path() / fmt::format("prompts-{}", getpid());
};

// An engine whose buffers hold two pages.
struct DiskHost {
  DiskHost(const Scratch& scratch, int pool_tokens, size_t limit_pages = 1000,
           const std::shared_future<void>& fingerprinted = {})
      : engine(model, byte_tokenizer(), {.pool_tokens = pool_tokens, .slots = 4, .unread_events = 1 << 20}),
        fingerprinter([fingerprinted](const std::stop_token&) {
          if (fingerprinted.valid()) fingerprinted.wait();
          return Fingerprints();
        }),
        disk(engine, model, fingerprinter,
             {scratch.path, limit_pages * kFileBytes, 2 * kPageBytes, 2 * kPageBytes}) {}

  static Answer answer_to(RequestHandle handle) {
    Answer answer;
    while (!answer.ended()) answer.add(handle.next(kPatience).value());
    return answer;
  }

  // Returns once the prompt is on disk.
  int cached_of(const std::vector<Token>& prompt) {
    const Request request = request_for(prompt, 1);
    const Answer answer = answer_to(engine.submit(request));
    REQUIRE(answer.tokens == answer_alone(request, engine.context_tokens()));
    REQUIRE(disk.flush(kPatience));
    return answer.finished->usage.cached;
  }

  FakeModel model;
  Engine engine;
  Fingerprinter fingerprinter;
  DiskCache disk;
};

std::vector<std::string> names_for(int pages, int seed) {
  return page_names({}, prompt_of(pages * kPageTokens, seed));
}

void store(PageFolder& folder, const std::vector<std::string>& names) {
  const int pages = folder.use(names);
  for (int i = 0; i < pages; ++i) {
    if (!folder.has(names[i])) folder.write(names[i], i, Bytes(kPageBytes));
  }
}

}  // namespace

TEST_CASE("the whole pages of a prompt of any length come back from disk without being computed") {
  const int length = GENERATE(31, 32, 33, 64, 65, 160, 175);
  const Scratch scratch;
  DiskHost(scratch, 256).cached_of(prompt_of(length, 1));
  CHECK(std::ssize(scratch.pages()) == length / 32);
  DiskHost host(scratch, 192);
  const int expected = std::min(length / 32 * 32, length - 1);
  CHECK(host.cached_of(prompt_of(length, 1)) == expected);
  CHECK(host.model.rows == length - expected);
}

TEST_CASE("pages that were evicted from memory come back from disk") {
  const Scratch scratch;
  DiskHost host(scratch, 256);
  for (const int expected : {0, 224}) {
    for (const int seed : {1, 2, 3}) CHECK(host.cached_of(prompt_of(240, seed)) == expected);
  }
}

TEST_CASE("a stream takes a step between every few pages that come from disk") {
  const Scratch scratch;
  const std::vector<Token> prompt = prompt_of(20 * kPageTokens + 1, 1);
  DiskHost(scratch, 1024).cached_of(prompt);
  std::vector<int> pages_by_step{0};
  {
    DiskHost host(scratch, 1 << 20);
    host.model.during_forward = [&](const auto&) { pages_by_step.push_back(0); };
    host.model.during_copy = [&] { ++pages_by_step.back(); };
    Request endless = request_for({2}, 1 << 19);
    endless.cache_prompt = false;
    const RequestHandle stream = host.engine.submit(endless);
    CHECK(host.cached_of(prompt) == 20 * kPageTokens);
  }
  CHECK(std::ranges::count(pages_by_step, 2) == 10);
}

TEST_CASE("while the disk is held up, only requests that need it wait, and they can be cancelled") {
  const Scratch scratch;
  std::promise<void> fingerprinted;
  DiskHost host(scratch, 1024, 1000, fingerprinted.get_future());
  RequestHandle waiting = host.engine.submit(request_for(prompt_of(100, 1), 1));
  for (int i = 0; i < 5; ++i)
    host.engine.submit(request_for(prompt_of(100, 2), 1)).next(std::chrono::milliseconds(2));
  CHECK(DiskHost::answer_to(host.engine.submit(request_for({2}, 200))).finished);
  CHECK_FALSE(waiting.next({}));
  CHECK(scratch.pages().empty());
  fingerprinted.set_value();
  const Answer answer = DiskHost::answer_to(std::move(waiting));
  CHECK(answer.finished);
  REQUIRE(host.disk.flush(kPatience));
  CHECK(scratch.pages().size() == 3 + 6);
}

TEST_CASE("the folder keeps the most recently used prefixes that fit, through restarts") {
  std::mt19937 random(GENERATE(range(0, 10)));
  const Scratch scratch;
  const size_t limit = 1 + random() % 20;
  std::optional<PageFolder> folder;
  std::vector<std::string> newest_first;
  for (int turn = 0; turn < 40; ++turn) {
    if (!folder || random() % 8 == 0) folder.emplace(scratch.path, limit * kFileBytes, kPageBytes);
    const auto start = prompt_of(static_cast<int>(random() % 4) * kPageTokens, 1);
    const auto rest = prompt_of(static_cast<int>(random() % 300), static_cast<int>(random() % 3));
    const std::vector<std::string> names = page_names({}, joined(start, rest));
    store(*folder, names);

    for (const std::string& name : names) std::erase(newest_first, name);
    newest_first.insert(newest_first.begin(), names.begin(), names.end());
    newest_first.resize(std::min(limit, newest_first.size()));
    std::set<fs::path> expected;
    for (const std::string& name : newest_first) expected.insert(scratch.path / "sluice-prompts" / name);
    REQUIRE(scratch.pages() == expected);
  }
}

TEST_CASE("a full disk leaves nothing half written, and writing goes on once there is room") {
  const Scratch scratch;
  PageFolder folder(scratch.path, 4 * kFileBytes, kPageBytes);
  rlimit roomy{};
  getrlimit(RLIMIT_FSIZE, &roomy);
  const rlimit full{.rlim_cur = kPageBytes, .rlim_max = roomy.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  store(folder, names_for(3, 1));
  setrlimit(RLIMIT_FSIZE, &roomy);
  CHECK(folder.failing());
  CHECK(std::distance(fs::directory_iterator(scratch.path / "sluice-prompts"), {}) == 1);  // the lock
  store(folder, names_for(4, 2));
  CHECK(scratch.pages().size() == 4);
}

TEST_CASE("answers stay right through crowds, cancellations, erasures, damage and restarts") {
  const int seed = GENERATE(range(0, 8));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](size_t count) { return static_cast<int>(random() % count); };
  const Scratch scratch;
  const size_t limit = 8 + below(30);
  int cached_at_start = 0;
  for (int run = 0; run < 6; ++run) {
    DiskHost host(scratch, 384, limit);
    cached_at_start += host.cached_of(prompt_of(40, 0));
    for (int round = 0; round < 6; ++round) {
      std::vector<std::pair<Request, RequestHandle>> crowd;
      for (int i = 0; i < 6; ++i) {
        Request request = request_for(joined(prompt_of(70, below(2)), prompt_of(below(200), below(3))), 40);
        request.cache_prompt = below(8) > 0;
        crowd.emplace_back(request, host.engine.submit(request));
      }
      crowd.erase(crowd.begin() + below(crowd.size()));
      host.disk.erase({.tokens = crowd.back().first.prompt});
      for (auto& [request, handle] : crowd) {
        const Answer answer = DiskHost::answer_to(std::move(handle));
        REQUIRE(answer.tokens == answer_alone(request, 384));
      }
      REQUIRE(host.disk.flush(kPatience));
      REQUIRE(scratch.pages().size() <= limit);
      for (const fs::path& page : scratch.pages()) {
        if (below(20) == 0) std::fstream(page).seekp(below(kFileBytes)).put('?');
      }
    }
  }
  CHECK(cached_at_start > 0);
}

}  // namespace sluice
