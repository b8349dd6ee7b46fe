#include "master/catalog.h"

#include "common/process/registry.h"
#include "tests/support/test_cluster.h"

namespace regiondb {
namespace {

class CatalogTest : public ::testing::Test {
 protected:
  Registry Join() const {
    return *Registry::Join({.servers = cluster_.zookeeper_address()}, [] {});
  }

  static Catalog TakeOffice(Registry& registry) {
    return {registry.session(), registry.TakeOffice({1, "host:1"})->value()};
  }

  TestCluster cluster_{{.servers = 0, .masters = 0}};
};

TEST_F(CatalogTest, AReplacedMasterCannotWrite) {
  Registry first = Join();
  Catalog deposed = TakeOffice(first);
  Plan plan(*deposed.Load());
  plan.Put(TableRecord{plan.NewTableId()});

  Registry second = Join();
  EXPECT_EQ(*second.TakeOffice({2, "host:2"}), std::nullopt);
  Catalog successor = TakeOffice(second);  // The same address: a restart.
  EXPECT_ERROR(deposed.Commit(plan), kBusy, "/term");
  EXPECT_THAT(successor.Load()->map.tables(), IsEmpty());
}

TEST_F(CatalogTest, APlanFarLargerThanZooKeeperTakesAtOnceIsStored) {
  Registry registry = Join();
  Catalog catalog = TakeOffice(registry);
  Plan plan(*catalog.Load());
  const std::string longest(kMaxRowKeySize, 'k');
  for (int i = 0; i < 1100; ++i) {
    plan.Put(RegionRecord{.id = plan.NewRegionId(), .range = {i % 10 == 0 ? longest : "", ""}});
  }
  ASSERT_OK(catalog.Commit(plan));

  const ClusterState loaded = *TakeOffice(registry).Load();
  EXPECT_EQ(loaded.ids, plan.ids);
  EXPECT_EQ(loaded.map.regions().size(), 1100);
  EXPECT_EQ(loaded.map.FindRegion(RegionId(1001))->range.start, longest);
}

TEST_F(CatalogTest, ACopyOfARunningServersFolderCannotRegister) {
  Registry original = Join();
  const ServerId id = *original.ClaimServerId("disk", ServerId(1));
  ASSERT_OK(original.RegisterServer({id, "disk", "host:1"}));
  EXPECT_ERROR(Join().RegisterServer({id, "disk", "clone:1"}), kBusy, "is running at host:1");
  EXPECT_OK(Join().RegisterServer({id, "disk", "host:1"}));  // A restart.
}

TEST_F(CatalogTest, ServerIdsFollowDataFoldersAndAreNeverShared) {
  Registry registry = Join();
  EXPECT_EQ(*registry.ClaimServerId("disk-a", ServerId(2)), ServerId(2));
  EXPECT_EQ(*registry.ClaimServerId("disk-b", ServerId(2)), ServerId(3));
  EXPECT_EQ(*registry.ClaimServerId("disk-a", ServerId(7)), ServerId(2));
}

}  // namespace
}  // namespace regiondb
