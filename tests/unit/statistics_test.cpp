#include "base/statistics.hpp"

#include "unit/support.hpp"

namespace gpufacts::statistics_test {

TEST(Statistics, TheMedianIsTheMiddleOrTheMeanOfTheMiddleTwo) {
  EXPECT_EQ(median({}), std::nullopt);
  EXPECT_EQ(median({7}), 7);
  EXPECT_EQ(median({9, 1, 2}), 2);
  EXPECT_EQ(median({9, 3, 1, 2}), 2.5);
}

}  // namespace gpufacts::statistics_test
