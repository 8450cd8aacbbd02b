#include "engine/ordered_json.h"

#include <map>
#include <nlohmann/json.hpp>
#include <vector>

#include "engine/error.h"

namespace sluice {
namespace {

// An object being built. An ordered_json would search all its keys at each insertion, and copy its
// values whenever it grew.
class Members {
 public:
  // As in most parsers, the last value of a repeated key wins.
  Json& operator[](const std::string& key) {
    const auto [found, is_new] = places_.try_emplace(key, values_.size());
    if (is_new) values_.emplace_back(key, nullptr);
    return values_[found->second].second;
  }

  Json finish() && {
    return Json::object_t(std::make_move_iterator(values_.begin()), std::make_move_iterator(values_.end()));
  }

 private:
  std::vector<std::pair<std::string, Json>> values_;
  std::map<std::string, size_t> places_;
};

// Receives the parser's events, and builds the value.
class Builder {
 public:
  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*spelling*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  bool binary(Json::binary_t& /*never in text*/) { return false; }

  bool start_object(size_t /*size*/) { return open(true); }
  bool start_array(size_t /*size*/) { return open(false); }
  bool end_object() { return add(close().members.finish()); }
  bool end_array() { return add(close().items); }

  bool key(std::string& name) {
    open_.back().key = std::move(name);
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
    // The library's message is "[its id] place and cause; last read: any amount of the input".
    const std::string_view message = error.what();
    const std::string_view cause = message.substr(message.find(' ') + 1, kLongestCause);
    throw InputError("invalid JSON: {}", cause.substr(0, cause.find("; last read")));
  }

  Json take() { return std::move(root_); }

 private:
  static constexpr size_t kLongestCause = 240;

  struct Container {
    bool is_object = false;
    std::string key{};  // of the next member
    Members members{};
    Json::array_t items{};
  };

  bool open(bool is_object) {
    if (open_.size() == kMaxJsonDepth)
      throw InputError("the JSON is nested more than {} deep", kMaxJsonDepth);
    open_.push_back({.is_object = is_object});
    return true;
  }

  Container close() {
    Container container = std::move(open_.back());
    open_.pop_back();
    return container;
  }

  bool add(Json value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (Container& parent = open_.back(); parent.is_object) {
      parent.members[parent.key] = std::move(value);
    } else {
      parent.items.push_back(std::move(value));
    }
    return true;
  }

  std::vector<Container> open_;  // outermost first
  Json root_;
};

}  // namespace

Json parse_ordered_json(std::string_view text) {
  Builder builder;
  Json::sax_parse(text, &builder);
  return builder.take();
}

Json merge_objects(std::vector<Json> objects) {
  Members merged;
  for (Json& object : objects) {
    for (auto& [key, value] : object.get_ref<Json::object_t&>()) merged[key] = std::move(value);
  }
  return std::move(merged).finish();
}

}  // namespace sluice
