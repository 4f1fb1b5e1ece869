#include "emulator/common/json.hpp"

#include <fmt/format.h>

#include <set>

#include "launcher/support/errors.hpp"
#include "launcher/support/text.hpp"

namespace smcluster {
namespace {

constexpr size_t max_depth = 64;
constexpr size_t max_members = 2000;

/// A first pass that builds nothing, so that a hostile file is refused in little memory.
class Guard final : public Json::json_sax_t {
 public:
  Guard(const std::string& source, size_t bytes)
      : source_(source), values_left_(std::max<size_t>(200'000, bytes / 8)) {}

  bool null() override { return count(); }
  bool boolean(bool /*value*/) override { return count(); }
  bool number_integer(number_integer_t /*value*/) override { return count(); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(); }
  bool string(string_t& /*value*/) override { return count(); }
  bool binary(binary_t& /*value*/) override { return count(); }
  bool start_object(size_t /*size*/) override { return open(); }
  bool start_array(size_t /*size*/) override { return open(); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool number_float(number_float_t /*value*/, const string_t& text) override {
    if (text.find_first_of(".eE") != std::string::npos) return count();
    refuse(fmt::format("the number {:.40} is too large to keep exactly; put it in quotes", text));
  }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) {
      refuse(fmt::format("\"{:.80}\" appears twice in one object; keep one", name));
    }
    if (keys_.back().size() > max_members) {
      refuse(fmt::format("an object has over {} members", max_members));
    }
    return true;
  }

  bool parse_error(size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    std::string_view text = error.what();
    text.remove_prefix(text.find("] ") + 2);
    // The library quotes what it read last, which may be a secret.
    const std::string_view cause = text.substr(0, text.find("; last read"));
    refuse(
        fmt::format("not valid JSON: {:.200}. Look there for a missing or extra comma, quote or "
                    "bracket, and save the file as UTF-8",
                    cause));
  }

 private:
  [[noreturn]] void refuse(const std::string& why) const { throw InputError(source_ + ": " + why); }

  bool count() {
    if (values_left_-- == 0) refuse("it holds too many values");
    return true;
  }

  bool open() {
    if (keys_.size() == max_depth) refuse(fmt::format("nested deeper than {} levels", max_depth));
    keys_.emplace_back();
    return count();
  }

  bool close() {
    keys_.pop_back();
    return true;
  }

  const std::string& source_;
  size_t values_left_;
  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& source) {
  Guard guard(source, text.size());
  Json::sax_parse(text, &guard, Json::input_format_t::json, true, true);
  return Json::parse(text, nullptr, true, true);
}

Json read_json(const fs::path& file, size_t max_bytes) {
  std::string text;
  try {
    text = read_file(file, max_bytes + 1);
  } catch (const std::system_error& error) {
    throw InputError(error.what());
  }
  if (text.size() > max_bytes) {
    throw InputError(fmt::format("{} is larger than the limit of {} MB; is it the right file?",
                                 file.string(), max_bytes / megabyte));
  }
  return parse_json(text, file.string());
}

std::string to_text(const Json& value, int indent) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

std::string plain_text(const Json& value) {
  return value.is_string() ? value.get<std::string>() : to_text(value);
}

Words words_in(const Json& list) {
  Words words;
  for (const Json& item : list) words.push_back(plain_text(item));
  return words;
}

Json empty_object(size_t room) {
  Json object = Json::object();
  object.get_ref<Json::object_t&>().reserve(room);
  return object;
}

Json to_object(const Environment& variables) {
  Json object = empty_object(variables.size());
  for (const auto& [name, value] : variables) object[name] = value;
  return object;
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_member(const Json& object, const std::string& key, const std::string& fallback) {
  const Json& value = member(object, key);
  return value.is_string() ? value.get<std::string>() : fallback;
}

}  // namespace smcluster
