#include <random>
#include <set>
#include <thread>

#include "common/decimal.h"
#include "tests/support/test_cluster.h"

namespace regiondb {
namespace {

using Keys = std::vector<std::string>;

// Through pages of `query.limit`.
Keys Find(const Table& table, const std::string& index, IndexQuery query) {
  Keys keys;
  query.wait = true;
  do {
    const Result<RowPage> page = table.LookUp(index, query);
    EXPECT_OK(page);
    if (!page.ok()) break;
    EXPECT_LE(page->rows.size(), query.limit);
    for (const Row& row : page->rows) keys.push_back(row.key());
    query.resume = page->next;
  } while (!query.resume.empty());
  return keys;
}

// The same, from a scan of the whole table.
Keys Expected(const Table& table, const Index& index,
              const std::function<bool(const Row&)>& wanted) {
  std::set<std::pair<std::vector<std::pair<Decimal, std::string>>, std::string>> sorted;
  for (const Row& row : table.Scan()) {
    std::vector<std::pair<Decimal, std::string>> values;
    for (const IndexColumn& column : index.columns) {
      const std::optional<std::string_view> value = row.Value(column.column);
      const std::optional<Decimal> number = Decimal::Parse(value.value_or(""));
      if (value && !column.decimal) values.emplace_back(Decimal(), *value);
      if (number && column.decimal) values.emplace_back(*number, "");
    }
    if (values.size() == index.columns.size() && wanted(row)) sorted.emplace(values, row.key());
  }
  Keys keys;
  for (const auto& [values, key] : sorted) keys.push_back(key);
  return keys;
}

// Of the cluster's first table.
Table HiddenTable(const TestCluster& cluster, const std::string& index) {
  const uint64_t id = cluster.admin().DescribeTable("t")->FindIndex(index)->id;
  return *cluster.client().OpenTable(fmt::format("@index.1.{}", id));
}

const Keys kTexts{"", "a", std::string("a\0", 2), "ab", "b", "\xFF"};
const Keys kNumbers{"-10", "-0.5", "0", "2", "2.0", "1e1", "n/a"};

void WriteAtRandom(const Table& table, std::mt19937_64& random) {
  const auto key = [&] { return fmt::format("r{:03}", random() % 300); };
  if (random() % 40 == 0) {
    ASSERT_OK(table.DeleteRange(KeyRange::Prefix(key().substr(0, 3))));
    return;
  }
  std::vector<Mutation> batch;
  for (int i = 0; i < 8; ++i) {
    Mutation& mutation = batch.emplace_back(i % 4 == 3 ? batch.back().row() : key());
    for (uint64_t steps = 1 + random() % 3; steps > 0; --steps) {
      const uint64_t kind = random() % 20;
      if (kind == 0) mutation.DeleteRow();
      if (kind == 1) mutation.DeleteVersion("f:a");
      if (kind == 2) mutation.DeleteColumn("f:n");
      if (kind == 3) mutation.Put("f:a", kTexts[random() % kTexts.size()], random() % 5);
      if (kind == 4)
        mutation.Put(fmt::format("f:{}wide", "0bz"[random() % 3]), std::string(5000, 'w'));
      if (kind == 5) mutation.Append("f:a", "").Increment("f:count");
      if (kind >= 6 && kind < 13) mutation.Put("f:a", kTexts[random() % kTexts.size()]);
      if (kind >= 13) mutation.Put("f:n", kNumbers[random() % kNumbers.size()]);
    }
  }
  for (const Status& status : table.ApplyBatch(batch)) ASSERT_OK(status);
}

void Disturb(TestCluster& cluster, std::mt19937_64& random) {
  const Admin admin = cluster.admin();
  const std::vector<RegionInfo> regions = *admin.ListRegions("t");
  const uint64_t kind = random() % 4;
  if (kind == 0) {
    cluster.Restart(random() % 4 == 0 ? "master-1"
                                      : fmt::format("regionserver-{}", 1 + random() % 3));
    cluster.AwaitServing();
  } else if (kind == 1 && regions.size() > 1) {
    const size_t at = random() % (regions.size() - 1);
    ASSERT_OK(admin.MergeRegions("t", regions[at].id, regions[at + 1].id));
  } else {
    ASSERT_OK(admin.SplitAt("t", fmt::format("r{:03}", random() % 300)));
  }
}

void ExpectLookupsMatchScans(const Table& table, const Index& index) {
  SCOPED_TRACE(index.name);
  const auto all = Expected(table, index, [](const Row&) { return true; });
  EXPECT_GT(all.size(), 20);
  EXPECT_EQ(Find(table, index.name, {.limit = 7}), all);
  const auto text = [](const Row& row) { return *row.Value("f:a"); };
  EXPECT_EQ(Find(table, index.name, {.prefix = "a"}),
            Expected(table, index, [&](const Row& row) { return text(row).starts_with("a"); }));
  EXPECT_EQ(
      Find(table, index.name, {.start = "a", .stop = "b"}),
      Expected(table, index, [&](const Row& row) { return text(row) >= "a" && text(row) < "b"; }));
  for (const std::string& value : kTexts) {
    if (index.columns.size() == 1) {
      ScanOptions filtered{
          .start = "r020",
          .read = {.versions = 2, .filter = Filter::Where("f:a", Match::Equal(value))}};
      const Keys scanned = KeysOf(table.Scan(filtered));
      filtered.use_indexes = true;
      EXPECT_EQ(KeysOf(table.Scan(filtered)), scanned);
      EXPECT_EQ(Find(table, index.name, {.equals = {value}}),
                KeysOf(table.Scan({.read = filtered.read})));
      continue;
    }
    EXPECT_EQ(Find(table, index.name, {.equals = {value}, .start = "-0.50", .stop = "10"}),
              Expected(table, index, [&](const Row& row) {
                const Decimal number = *Decimal::Parse(*row.Value("f:n"));
                return text(row) == value && number > Decimal(-1) && number < Decimal(10);
              }));
  }
}

TEST(Index, AfterRandomWritesSplitsMergesAndKillsEachLookupEqualsAScan) {
  for (const uint64_t seed : Seeds(2)) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    TestCluster cluster({.servers = 3, .settings = {"replication.copy_rate=1MiB"}});
    const Table table =
        cluster.CreateTable({.name = "t",
                             .families = {{"f", 2}},
                             .split = {.busy_rate = kNeverBusy, .auto_merge = false},
                             .hashing = {.buckets = seed % 2 == 0 ? 4 : 0}});
    const bool global = seed % 2 == 0;
    const std::vector<Index> indexes{{"one", {{"f:a"}}, global},
                                     {"other", {{"f:a"}}, !global},
                                     {"local", {{"f:a"}, {"f:n", true}}},
                                     {"global", {{"f:a"}, {"f:n", true}}, true}};
    std::mt19937_64 random(seed);
    for (int i = 0; i < 50; ++i) WriteAtRandom(table, random);
    {
      const std::jthread writer(
          [&, own = std::mt19937_64(random())](const std::stop_token& stop) mutable {
            while (!stop.stop_requested() && !HasFailure()) WriteAtRandom(table, own);
          });
      const std::jthread builder([&] {
        for (const Index& index : indexes) EXPECT_OK(cluster.admin().CreateIndex("t", index));
      });
      for (int i = 0; i < 12; ++i) Disturb(cluster, random);
      EXPECT_THAT(*cluster.admin().CompareIndexes(), IsEmpty());
    }
    for (const Index& index : indexes) ExpectLookupsMatchScans(table, index);
    EXPECT_THAT(*cluster.admin().CompareIndexes(), IsEmpty());
    cluster.AwaitSound();
  }
}

class BothKinds : public ::testing::TestWithParam<bool> {
 protected:
  BothKinds()
      : table_(
            cluster_.CreateTable({.name = "t", .families = {{"f"}, {"g"}}, .split_keys = {"m"}})) {
    admin_.CreateIndex("t", {"i", {{"f:v"}}, GetParam()}).OrDie();
  }

  TestCluster cluster_;
  const Admin admin_ = cluster_.admin();
  const Table table_;
};
INSTANTIATE_TEST_SUITE_P(Index, BothKinds, ::testing::Bool(),
                         [](const auto& kind) { return kind.param ? "Global" : "Local"; });

TEST_P(BothKinds, LongValuesAndKeysAreFoundExactly) {
  const std::string stem(3000, 'v');
  const std::string long_key(32767, '\0');
  Fill(table_, {"a", long_key}, stem + "1");
  Fill(table_, {"z"}, stem + "2");
  ASSERT_OK(table_.Put("z", "g:other", "x"));
  EXPECT_EQ(Find(table_, "i", {.equals = {stem + "1"}, .limit = 1}), (Keys{long_key, "a"}));
  EXPECT_THAT(Find(table_, "i", {.start = stem + "2"}), ElementsAre("z"));
  EXPECT_THAT(Find(table_, "i", {.stop = stem + "1"}), IsEmpty());
  EXPECT_THAT(CellsOf(table_.LookUp("i", {.prefix = stem, .columns = {"g"}})->rows.at(0)),
              ElementsAre("g:other=x"));
  EXPECT_ERROR(table_.LookUp("i", {.equals = {"a"}, .prefix = "b"}), kInvalidArgument,
               "has 1 column");
  EXPECT_ERROR(
      table_.LookUp("i", {.equals = {"a"}, .resume = table_.LookUp("i", {.limit = 1})->next}),
      kInvalidArgument, "another lookup");
  EXPECT_ERROR(table_.LookUp("j", {}), kNotFound, "it has: i");
  EXPECT_ERROR(admin_.AlterTable("t", {.drop_families = {"f"}}), kInvalidArgument,
               "drop the index");
}

TEST_P(BothKinds, ItFollowsTruncatesSnapshotsExpiryAndDrops) {
  Fill(table_, {"a", "z"});
  ASSERT_OK(admin_.TakeSnapshot("t", "s"));
  ASSERT_OK(admin_.TruncateTable("t"));
  Fill(table_, {"b"});
  EXPECT_THAT(Find(table_, "i", {}), ElementsAre("b"));
  ASSERT_OK(admin_.CloneSnapshot("s", "clone"));
  ASSERT_OK(admin_.RestoreSnapshot("s"));
  ASSERT_OK(table_.Apply(Mutation("old").Put("f:v", "v", 1000)));
  EXPECT_THAT(Find(table_, "i", {}), ElementsAre("a", "old", "z"));
  EXPECT_THAT(Find(*cluster_.client().OpenTable("clone"), "i", {}), ElementsAre("a", "z"));

  ASSERT_OK(
      admin_.AlterTable("t", {.change_families = {{.name = "f", .ttl = std::chrono::hours(1)}}}));
  EXPECT_THAT(Find(table_, "i", {}), ElementsAre("a", "z"));
  ASSERT_OK(admin_.CompactTable("t"));
  // With no TTL, the check also looks for entries that were left behind.
  ASSERT_OK(admin_.AlterTable("t", {.change_families = {{.name = "f", .ttl = kForever}}}));
  EXPECT_THAT(*admin_.CompareIndexes(), IsEmpty());

  ASSERT_OK(admin_.DropIndex("t", "i"));
  ASSERT_OK(table_.Delete("a"));
  ASSERT_OK(admin_.CreateIndex("t", {"i", {{"f:v"}}, GetParam()}));
  EXPECT_THAT(Find(table_, "i", {}), ElementsAre("z"));
  EXPECT_THAT(*admin_.CompareIndexes(), IsEmpty());
}

TEST(Index, AGlobalOneNeverLiesAndACheckFindsWhatItLacks) {
  TestCluster cluster;
  const Table table = cluster.CreateTable({.name = "t"});
  ASSERT_OK(cluster.admin().CreateIndex("t", {"i", {{"f:v"}}, true}));
  const Table hidden = HiddenTable(cluster, "i");
  Fill(table, {"a", "b"}, "old");
  ASSERT_OK(table.AwaitIndexes());
  const Keys stale = KeysOf(hidden.Scan());
  Fill(table, {"a", "b"}, "new");
  ASSERT_OK(table.AwaitIndexes());
  const Keys fresh = KeysOf(hidden.Scan());
  ASSERT_EQ(fresh.size(), 2);

  // As a deposed primary might, with the versions that it had.
  for (const std::string& entry : stale) ASSERT_OK(hidden.Apply(Mutation(entry).Put("e:", "", 1)));
  for (const std::string& entry : fresh)
    ASSERT_OK(hidden.Apply(Mutation(entry).DeleteColumn("e:", 1)));
  EXPECT_THAT(Find(table, "i", {.equals = {"old"}}), IsEmpty());
  EXPECT_THAT(Find(table, "i", {}), ElementsAre("a", "b"));

  ASSERT_OK(hidden.Delete(fresh[0]));
  EXPECT_THAT(*cluster.admin().CompareIndexes("t"), ElementsAre(HasSubstr("lacks row 'a'")));
  EXPECT_ERROR(cluster.admin().DropTable(hidden.name()), kInvalidArgument, "part of an index");
}

TEST(Index, WritersWaitForAGlobalOneThatIsFarBehind) {
  TestCluster cluster;
  const Table table = cluster.CreateTable({.name = "t", .replicas = 1});
  ASSERT_OK(cluster.admin().SetBalancerMode(BalancerMode::kOff));
  ASSERT_OK(cluster.admin().CreateIndex("t", {"i", {{"f:v"}}, true}));
  const std::string server = cluster.ServerOf(HiddenTable(cluster, "i").name(), "a");
  ASSERT_NE(server, cluster.ServerOf("t", "a"));
  cluster.Stop(server);
  Fill(table, {"a"});
  const Table hasty = table.WithTimeout(std::chrono::milliseconds(300));
  ASSERT_TRUE(Eventually([&] {
    return hasty.Put("a", "f:v", "v").message().find("are behind") != std::string::npos;
  }));
  EXPECT_GT(cluster.admin().DescribeCluster()->indexes.at(0).lag_ms, 0);
  EXPECT_TRUE(table.Get("a")->exists());
  cluster.Start(server);
  Fill(table, {"b"});
  EXPECT_THAT(Find(table, "i", {}), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace regiondb
