// The expected keys are those that HBase's rules give.
#include "regiondb/presplit.h"

#include "tests/support/testing.h"

namespace regiondb {
namespace {

using namespace std::string_literals;

TEST(Presplit, Hex) {
  EXPECT_THAT(*HexSplitKeys(1), IsEmpty());
  EXPECT_THAT(*HexSplitKeys(3), ElementsAre("55555555", "aaaaaaaa"));
  EXPECT_THAT(*HexSplitKeys(7),
              ElementsAre("24924924", "49249248", "6db6db6c", "92492490", "b6db6db4", "db6db6d8"));
  EXPECT_EQ(HexSplitKeys(256)->front(), "01000000");
  EXPECT_THAT(*HexSplitKeys(4, "00", "AA"), ElementsAre("2a", "54", "7e"));
  EXPECT_EQ(HexSplitKeys(11, "0", "A")->size(), 10);
  EXPECT_ERROR(HexSplitKeys(12, "0", "A"), kInvalidArgument, "no room for 12 regions");
}

TEST(Presplit, Decimal) {
  EXPECT_THAT(*DecimalSplitKeys(3), ElementsAre("33333333", "66666666"));
  EXPECT_THAT(*DecimalSplitKeys(4, "100", "999"), ElementsAre("325", "550", "775"));
  EXPECT_ERROR(DecimalSplitKeys(4, "a", "f"), kInvalidArgument, "digits");
}

TEST(Presplit, Uniform) {
  EXPECT_THAT(*UniformSplitKeys(1), IsEmpty());
  EXPECT_THAT(*UniformSplitKeys(2), ElementsAre("\x80\0\0\0\0\0\0\0"s));
  EXPECT_THAT(*UniformSplitKeys(3), ElementsAre(std::string(8, '\x55'), std::string(8, '\xAA')));
  EXPECT_THAT(*UniformSplitKeys(3, "\0"s, "\x02"), ElementsAre("\x01", "\x02"));
  const SplitKeys lengthened = *UniformSplitKeys(12, "\0"s, "\x0A");
  EXPECT_EQ(lengthened.front(), "\0\xD5"s);
  EXPECT_EQ(lengthened.back(), "\x09\x27");
}

TEST(Presplit, BetweenTwoKeys) {
  EXPECT_THAT(*SplitKeysBetween(3, "a", "z"), ElementsAre("a", "z"));
  EXPECT_THAT(*SplitKeysBetween(7, "a", "z"), ElementsAre("a", "f", "k", "p", "u", "z"));
  EXPECT_THAT(*SplitKeysBetween(5, "aaa", "zzz"),
              ElementsAre("aaa", "i\xBF\x14", "r\x1C\xC7", "zzz"));
  EXPECT_THAT(*SplitKeysBetween(5, "0", "999"), ElementsAre("0", "3\x13\x13", "6&&", "999"));
  EXPECT_THAT(*SplitKeysBetween(6, "a", "b"), ElementsAre("a\0"s, "a@", "a\x80", "a\xC0", "b\0"s));
  EXPECT_ERROR(SplitKeysBetween(2, "a", "z"), kInvalidArgument, "at least 3 regions");
  EXPECT_ERROR(SplitKeysBetween(4, "z", "a"), kInvalidArgument, "must come before");
}

TEST(Presplit, AnAlphabetGivesTheShortestKeysThatAreEvenEnough) {
  const std::string letters = "zyxwvutsrqponmlkjihgfedcba";
  EXPECT_THAT(*AlphabetSplitKeys(2, letters), ElementsAre("n"));
  EXPECT_THAT(*AlphabetSplitKeys(4, letters), ElementsAre("gn", "na", "tn"));
  EXPECT_THAT(*AlphabetSplitKeys(3, "01"), ElementsAre("010101", "101010"));
  EXPECT_THAT(*AlphabetSplitKeys(2, "αβγδ"), ElementsAre("γ"));
  EXPECT_ERROR(AlphabetSplitKeys(2, "aaa"), kInvalidArgument, "2 different characters");
}

TEST(Presplit, ASampleIsSharedEqually) {
  EXPECT_THAT(*SampleSplitKeys(3, {"f", "a", "a", "a", "c", "e", "b", "d"}), ElementsAre("c", "e"));
  EXPECT_ERROR(SampleSplitKeys(3, {"a", "a", "b"}), kInvalidArgument, "2 different keys");
}

TEST(Presplit, EveryMethodGivesAsManyRegionsAsAskedFor) {
  for (uint64_t regions = 3; regions < 700; regions += 1 + regions / 8) {
    for (const SplitKeys& keys :
         {*HexSplitKeys(regions), *DecimalSplitKeys(regions), *UniformSplitKeys(regions),
          *SplitKeysBetween(regions, "a", "c"), *AlphabetSplitKeys(regions, "xyz")}) {
      ASSERT_EQ(keys.size(), regions - 1);
      ASSERT_EQ(std::ranges::adjacent_find(keys, std::greater_equal()), keys.end()) << regions;
    }
  }
  EXPECT_ERROR(HexSplitKeys(4'000'000'000), kInvalidArgument, "limits.regions_per_create");
}

}  // namespace
}  // namespace regiondb
