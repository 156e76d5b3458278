#include <gtest/gtest.h>

#include <cassert>
#include <csignal>

static int limit = 10;

TEST(Order, DefaultLimit) {
    EXPECT_EQ(limit, 10);
}

TEST(Order, RaisesLimit) {
    limit = 20;
}

TEST(Crash, Asserts) {
    assert(limit == 0);
}

TEST(Crash, Faults) {
    raise(SIGSEGV);
}

TEST(Crash, Skips) {
    GTEST_SKIP();
}

TEST(Crash, DiesAsItShould) {
    EXPECT_DEATH(abort(), "");
}

class Unready : public testing::Test {
  protected:
    static void SetUpTestSuite() {
        FAIL() << "no database";
    }
};

TEST_F(Unready, NeverRuns) {
}

class Even : public testing::TestWithParam<int> {};

TEST_P(Even, Is) {
    ASSERT_EQ(GetParam() % 2, 0);
}

INSTANTIATE_TEST_SUITE_P(Crash, Even, testing::Values(2, 3));
