#include "sources/backoff.h"

#include <gmock/gmock.h>

namespace rdmastat {
namespace {

int collections_until_due(Backoff& backoff) {
  int collections = 1;
  while (!backoff.is_due() && collections < 1000) ++collections;
  return collections;
}

TEST(Backoff, DoublesItsWaitUpTo64Collections) {
  Backoff backoff;
  std::vector<int> waits;
  for (int failure = 0; failure < 9; ++failure) {
    backoff.failed();
    waits.push_back(collections_until_due(backoff));
  }
  EXPECT_THAT(waits, testing::ElementsAre(1, 2, 4, 8, 16, 32, 64, 64, 64));
}

TEST(Backoff, StartsOverAfterASuccess) {
  Backoff backoff;
  for (int failure = 0; failure < 100; ++failure) backoff.failed();
  backoff.succeeded();
  EXPECT_TRUE(backoff.is_due());
  backoff.failed();
  EXPECT_EQ(collections_until_due(backoff), 1);
}

TEST(Backoff, AFaultThatComesBackIsNoNews) {
  Backoff backoff;
  backoff.failed();
  EXPECT_TRUE(backoff.is_news());
  backoff.succeeded();
  backoff.failed();
  EXPECT_FALSE(backoff.is_news());
}

}  // namespace
}  // namespace rdmastat
