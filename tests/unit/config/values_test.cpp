#include "config/values.h"

#include <gmock/gmock.h>

#include "support/results.h"

namespace rdmastat {
namespace {

using namespace std::chrono_literals;

TEST(OptionValues, BooleansTakeTheUsualWordsInAnyCase) {
  for (const char* word : {"true", "Yes", "ON", "1"}) EXPECT_EQ(outcome(parse_bool(word)), true);
  for (const char* word : {"False", "no", "off", "0"}) EXPECT_EQ(outcome(parse_bool(word)), false);
  for (const char* word : {"", "2", "tru"}) EXPECT_FALSE(parse_bool(word).has_value()) << word;
}

TEST(OptionValues, CountsStayInTheirRange) {
  EXPECT_EQ(outcome(parse_count("1", 1, 9)), 1U);
  EXPECT_EQ(outcome(parse_count("9", 1, 9)), 9U);
  for (const char* text : {"0", "10", "-1", "1.5", "", "18446744073709551617"}) {
    EXPECT_FALSE(parse_count(text, 1, 9).has_value()) << text;
  }
}

TEST(OptionValues, DurationsHaveUnitsOrAreSeconds) {
  EXPECT_EQ(outcome(parse_duration("500ms")), 500ms);
  EXPECT_EQ(outcome(parse_duration("1ms")), 1ms);
  EXPECT_EQ(outcome(parse_duration("0.1")), 100ms);
  EXPECT_EQ(outcome(parse_duration("2 S")), 2s);
  EXPECT_EQ(outcome(parse_duration("1.5m")), 90s);
  EXPECT_EQ(outcome(parse_duration("24h")), 24h);
  for (const char* text : {"", "s", "0", "-1s", "25h", "2x", "nan", "inf", "1e999", "1,5s"}) {
    EXPECT_FALSE(parse_duration(text).has_value()) << text;
  }
}

TEST(OptionValues, RatesAreBitsASecond) {
  for (const char* text : {"400G", "400g", "400Gbps", "400 Gb/sec", "400000M", "0.4T", "4e11"}) {
    EXPECT_EQ(outcome(parse_rate(text)), 400'000'000'000U) << text;
  }
  EXPECT_EQ(outcome(parse_rate("2.5Gb/s")), 2'500'000'000U);
  for (const char* text : {"400", "G", "fast", "-1G", "1e30G", "400Gbbps"}) {
    EXPECT_FALSE(parse_rate(text).has_value()) << text;
  }
}

TEST(OptionValues, FiguresMayBePercentages) {
  EXPECT_EQ(outcome(parse_figure("50%", 1)), 0.5);
  EXPECT_EQ(outcome(parse_figure("1e-12", 1)), 1e-12);
  for (const char* text : {"5", "101%", "-0.1", "nan"}) {
    EXPECT_FALSE(parse_figure(text, 1).has_value()) << text;
  }
}

TEST(OptionValues, ListsSplitAtCommasThatAreNotEscaped) {
  EXPECT_THAT(split_list(R"( a, /b{1\,2}\d/ ,,c,)"),
              testing::ElementsAre("a", R"(/b{1,2}\d/)", "c"));
  EXPECT_THAT(split_list(" "), testing::IsEmpty());
}

TEST(OptionValues, AQuotedValueIsOneShortLine) {
  EXPECT_EQ(in_quotes("a\nb"), "\"a_b\"");
  EXPECT_EQ(in_quotes(std::string(5000, 'x')), '"' + std::string(80, 'x') + "...\"");
}

}  // namespace
}  // namespace rdmastat
