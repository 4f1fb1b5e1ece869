#include "launcher/contract/py_value.hpp"

#include <bit>
#include <cmath>

#include "launcher/contract/unicode.hpp"
#include "tests/unit/helpers.hpp"

namespace smcluster {
namespace {

std::string printed(const std::string& json) {
  return py_str(decode_hyperparameter(json));
}

TEST(PyValue, PrintsAsPythonDoes) {
  EXPECT_EQ(printed("[1e-5, 0.0001, 1e16, 1e15, 2.0, -0.0, -0, 1e999, NaN]"),
            "[1e-05, 0.0001, 1e+16, 1000000000000000.0, 2.0, -0.0, 0, inf, nan]");
  EXPECT_EQ(printed("123456789012345678901234567890"), "123456789012345678901234567890");
  EXPECT_EQ(printed(R"({"b": null, "a": [true], "b": 1})"), "{'b': 1, 'a': [True]}");
  EXPECT_EQ(printed(R"(["it's", "'\"", "\n\u00a0\u00e9\ud800"])"),
            R"(["it's", '\'"', '\n\xa0é\ud800'])");
}

TEST(PyValue, LeavesWhatIsNotJsonAsText) {
  for (const char* text :
       {"007", "1.", "+1", "True", "[1,]", "{,}", "\"a\tb\"", "1 2", "", "nan", R"("\x")"}) {
    EXPECT_EQ(py_loads(text), std::nullopt) << text;
    EXPECT_EQ(printed(text), text);
  }
  EXPECT_FALSE(py_loads(std::string(5000, '[') + std::string(5000, ']')));
}

TEST(PyValue, DumpsInBothStyles) {
  const PyValue value = decode_hyperparameter(R"({"z": "é😀", "a": [-Infinity, {}]})");
  EXPECT_EQ(py_dumps(value), R"({"z": "\u00e9\ud83d\ude00", "a": [-Infinity, {}]})");
  EXPECT_EQ(py_dumps(value, JsonStyle::compact_sorted),
            R"({"a":[-Infinity,{}],"z":"\u00e9\ud83d\ude00"})");
}

TEST(PyValue, IsTrueAsInPython) {
  for (const char* on : {"true", "False", "\"false\"", "NaN", "[0]"})
    EXPECT_TRUE(decode_hyperparameter(on).is_true()) << on;
  for (const char* off : {"false", "0", "-0.0", "\"\"", "null", "{}"})
    EXPECT_FALSE(decode_hyperparameter(off).is_true()) << off;
}

TEST(PyValue, RandomFloatsAndTextsSurviveARoundTrip) {
  std::mt19937_64 random(1);
  for (int i = 0; i < 5000; ++i) {
    const auto real = std::bit_cast<double>(random());
    if (std::isnan(real)) continue;
    EXPECT_EQ(std::get<double>(decode_hyperparameter(py_dumps(real)).data), real);
    std::string text;
    append_character(text, static_cast<char32_t>(random() % (i % 2 == 0 ? 0x110000 : 0x100)));
    EXPECT_EQ(printed(py_dumps(text)), text);
  }
}

}  // namespace
}  // namespace smcluster
