#include "config/pattern.h"

#include <gmock/gmock.h>

namespace rdmastat {
namespace {

Pattern pattern_of(const std::string& text) { return Pattern::parse(text).value(); }

std::string objection_to(const std::string& text) {
  const Parsed<Pattern> pattern = Pattern::parse(text);
  return pattern ? "" : pattern.error();
}

TEST(Pattern, AGlobMatchesTheWholeName) {
  EXPECT_TRUE(pattern_of("mlx5_[01]").matches("mlx5_1"));
  EXPECT_FALSE(pattern_of("mlx5_[01]").matches("mlx5_10"));
  EXPECT_FALSE(pattern_of("MLX5*").matches("mlx5_1"));
}

TEST(Pattern, ARegexMatchesAnyPart) {
  EXPECT_TRUE(pattern_of("/cnp|ecn/").matches("np_cnp_sent"));
  EXPECT_FALSE(pattern_of("/^cnp/").matches("np_cnp_sent"));
  EXPECT_TRUE(pattern_of("/^mlx5_[0-9]{1,3}$/").matches("mlx5_10"));
}

TEST(Pattern, ANameWithBracketsMatchesItself) {
  EXPECT_TRUE(pattern_of("[3]: rx_discards").matches("[3]: rx_discards"));
}

TEST(Pattern, SaysWhatIsWrongWithIt) {
  using testing::HasSubstr;
  EXPECT_THAT(objection_to(""), HasSubstr("a glob"));
  EXPECT_THAT(objection_to("/mlx5"), HasSubstr("two slashes"));
  EXPECT_THAT(objection_to("/(a/"), HasSubstr("valid regex"));
  EXPECT_THAT(objection_to(std::string(257, 'a')), HasSubstr("at most 256 bytes"));
}

TEST(Pattern, RefusesARegexThatWouldTakeTimeOrMemoryWithoutBound) {
  for (const char* text :
       {"/((a{999}){999}){999}/", "/a{,32000}/", "/a++++++++++++++++++++++++/", R"(/(a*)\1/)"}) {
    EXPECT_THAT(objection_to(text), testing::HasSubstr("fewer repetitions")) << text;
  }
}

TEST(Pattern, RefusesToRepeatWhatMayBeEmpty) {
  for (const char* text : {"/^(a*)*/", "/(a$|)*/", "/(a?b{0,1})+/", R"(/(\b){30}/)", "/a**/"}) {
    EXPECT_THAT(objection_to(text), testing::HasSubstr("what may be empty")) << text;
  }
  for (const char* text : {"/^(a*b)*$/", "/(a|b?c)+/", "/[(|]*[]*]*[[:digit:]|]*/", R"(/\(*\b/)"}) {
    EXPECT_EQ(objection_to(text), "") << text;
  }
}

TEST(Selection, ExclusionWins) {
  const Selection selection{{pattern_of("rx_*")}, {pattern_of("*_errors")}};
  EXPECT_TRUE(selection.has("rx_bytes"));
  EXPECT_FALSE(selection.has("rx_errors"));
  EXPECT_FALSE(selection.has("tx_bytes"));
  EXPECT_TRUE(Selection{}.has("anything"));
}

TEST(Selection, OnePortBringsInItsDeviceAndNoOtherPort) {
  const Selection selection{{pattern_of("mlx4_0:2")}, {}};
  EXPECT_TRUE(selection.has_device("mlx4_0"));
  EXPECT_FALSE(selection.has_device("mlx4_1"));
  EXPECT_TRUE(selection.has_port("mlx4_0", 2));
  EXPECT_FALSE(selection.has_port("mlx4_0", 1));
}

TEST(Selection, ExcludingAPortLeavesItsDevice) {
  const Selection selection{{}, {pattern_of("*:2")}};
  EXPECT_TRUE(selection.has_device("mlx4_0"));
  EXPECT_TRUE(selection.has_port("mlx4_0", 1));
  EXPECT_FALSE(selection.has_port("mlx4_0", 2));
}

TEST(Selection, APatternWithoutAColonNeverSeesThePortNumber) {
  const Selection selection{{}, {pattern_of("*1")}};
  EXPECT_TRUE(selection.has_port("mlx5_0", 1));
  EXPECT_FALSE(selection.has_port("mlx5_1", 1));
}

}  // namespace
}  // namespace rdmastat
