#include <cstdlib>
#include <limits>

#include "launcher/contract/py_value.hpp"
#include "launcher/contract/unicode.hpp"

namespace smcluster {
namespace {

/// Python itself gives up near its recursion limit of 1,000.
constexpr int max_depth = 900;

class Parser {
 public:
  explicit Parser(std::string_view text) : rest_(text) {}

  std::optional<PyValue> document() {
    auto result = value(0);
    skip_space();
    if (!rest_.empty()) return std::nullopt;
    return result;
  }

 private:
  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\n\r"), rest_.size()));
  }

  bool take(std::string_view token) {
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  bool take_after_space(std::string_view token) {
    skip_space();
    return take(token);
  }

  bool take_digits() {
    const size_t count = std::min(rest_.find_first_not_of("0123456789"), rest_.size());
    rest_.remove_prefix(count);
    return count > 0;
  }

  std::optional<PyValue> value(int depth) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (depth > max_depth) return std::nullopt;
    if (take_after_space("\"")) return string();
    if (take("[")) return list(depth);
    if (take("{")) return dict(depth);
    if (take("null")) return PyValue();
    if (take("true")) return PyValue(true);
    if (take("false")) return PyValue(false);
    if (take("NaN")) return PyValue(std::numeric_limits<double>::quiet_NaN());
    if (take("Infinity")) return PyValue(infinity);
    if (take("-Infinity")) return PyValue(-infinity);
    return number();
  }

  std::optional<PyValue> number() {
    const char* start = rest_.data();
    take("-");
    if (!take("0") && !take_digits()) return std::nullopt;
    const char* integer_end = rest_.data();
    if (take(".") && !take_digits()) return std::nullopt;
    if (take("e") || take("E")) {
      if (!take("+")) take("-");
      if (!take_digits()) return std::nullopt;
    }
    const std::string text(start, rest_.data());
    if (rest_.data() != integer_end) return PyValue(std::strtod(text.c_str(), nullptr));
    return PyValue(PyInt{text == "-0" ? "0" : text});
  }

  std::optional<char32_t> peek_unicode_escape() const {
    if (rest_.size() < 6 || !rest_.starts_with("\\u")) return std::nullopt;
    unsigned unit = 0;
    const char* end = rest_.data() + 6;
    if (std::from_chars(rest_.data() + 2, end, unit, 16).ptr != end) return std::nullopt;
    return unit;
  }

  bool escape(std::string& text) {
    if (const auto unit = peek_unicode_escape()) {
      rest_.remove_prefix(6);
      const char32_t low = peek_unicode_escape().value_or(0);
      const bool pair = *unit >> 10U == 0x36 && low >> 10U == 0x37;
      if (pair) rest_.remove_prefix(6);
      append_character(text, pair ? 0x10000 + ((*unit & 0x3ffU) << 10U) + (low & 0x3ffU) : *unit);
      return true;
    }
    if (rest_.size() < 2) return false;
    const size_t index = std::string_view("\"\\/bfnrt").find(rest_[1]);
    if (index == std::string_view::npos) return false;
    text += "\"\\/\b\f\n\r\t"[index];
    rest_.remove_prefix(2);
    return true;
  }

  std::optional<std::string> string() {
    std::string text;
    while (!take("\"")) {
      if (rest_.empty() || static_cast<unsigned char>(rest_[0]) < 0x20) return std::nullopt;
      if (rest_[0] != '\\') {
        text += rest_[0];
        rest_.remove_prefix(1);
      } else if (!escape(text)) {
        return std::nullopt;
      }
    }
    return text;
  }

  std::optional<PyValue> list(int depth) {
    PyList items;
    while (!take_after_space("]")) {
      if (!items.empty() && !take(",")) return std::nullopt;
      auto item = value(depth + 1);
      if (!item) return std::nullopt;
      items.push_back(std::move(*item));
    }
    return PyValue(std::move(items));
  }

  std::optional<PyValue> dict(int depth) {
    PyDict items;
    while (!take_after_space("}")) {
      if ((!items.empty() && !take(",")) || !take_after_space("\"")) return std::nullopt;
      auto key = string();
      if (!key || !take_after_space(":")) return std::nullopt;
      auto item = value(depth + 1);
      if (!item) return std::nullopt;
      assign(items, std::move(*key), std::move(*item));
    }
    return PyValue(std::move(items));
  }

  std::string_view rest_;
};

}  // namespace

std::optional<PyValue> py_loads(std::string_view text) {
  return Parser(text).document();
}

}  // namespace smcluster
