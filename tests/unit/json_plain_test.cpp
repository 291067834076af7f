#include "formats/json_plain.hpp"

#include <random>

#include "unit/support.hpp"

namespace gpufacts::json_plain_test {

constexpr std::string_view sample = R"({"a": [0, -0, -1.5e-3, 1E+2, 9223372036854775807, true, false, null, [], {}],)"
                                    R"( "b": {"c": "é\"\u00e9\\", "d": ""}})";

/// It may decline, but must never take what the library refuses, nor read it otherwise.
void expect_agreement(const std::string& text) {
  const std::optional<Json> quick = parse_plain_json(text);
  if (!quick) return;
  std::string by_the_library;
  ASSERT_NO_THROW(by_the_library = json_text(parse_any_json(text))) << text;
  ASSERT_EQ(json_text(*quick), by_the_library) << text;
}

TEST(PlainJson, TakesWhatGpufactsWrites) {
  for (const std::string& text : {std::string(sample), contents_of(PROJECT_ROOT "/tests/data/snapshot-v1.json")}) {
    EXPECT_TRUE(parse_plain_json(text));
    expect_agreement(text);
  }
}

TEST(PlainJson, LeavesWhatIsOddToTheLibrary) {
  for (const char* text : {"", "01", "1.", "-", "1e", "1e999", "18446744073709551615", "[1,]", "{\"a\":1,}", "[1] 2",
                           "\"\\ud800\"", "\"\xff\"", "\"a\nb\"", "\"\\", R"({"a":1,"\u0061":2})", "nul"}) {
    EXPECT_FALSE(parse_plain_json(text)) << text;
  }
  EXPECT_TRUE(parse_plain_json(std::string(64, '[') + std::string(64, ']')));
  EXPECT_FALSE(parse_plain_json(std::string(65, '[') + std::string(65, ']')));
}

TEST(PlainJson, AgreesWithTheLibraryOnDamagedText) {
  constexpr std::string_view likely = "{}[]\",:\\-+.eE0129 \t\nutfn\x7f\x80";
  std::minstd_rand random;
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text(sample);
    for (auto changes = 1 + random() % 3; changes > 0; --changes) {
      text.replace(random() % text.size(), random() % 3, random() % 2, likely[random() % likely.size()]);
    }
    expect_agreement(text);
  }
}

}  // namespace gpufacts::json_plain_test
