// The cases that need a missing disk or a stale saved map. The simulation covers the orderings.
#include "recovery/rebuild.h"

#include "tests/support/testing.h"

namespace regiondb {
namespace {

class Rebuild : public ::testing::Test {
 protected:
  Rebuild() {
    saved_.members.emplace();
    for (uint64_t id = 1; id <= 3; ++id) {
      disks_.push_back({.uuid = fmt::format("u{}", id), .folder = "d"});
      saved_.members->servers.push_back({ServerId(id), disks_.back().uuid});
    }
    saved_.tables = {{TableId(1), TableState::kLive, {.name = "t"}}};
  }

  ReplicaState& Hold(uint64_t server, uint64_t region, const KeyRange& range, uint64_t epoch,
                     uint64_t index = 1, uint64_t table = 1) {
    std::vector<Holding>& holdings = disks_[server - 1].holdings;
    holdings.push_back({RegionId(region),
                        Epoch(epoch),
                        {Epoch(epoch), LogIndex(index)},
                        "",
                        ReplicaState{RegionId(region), TableId(table), range, {{.name = "t"}}}});
    return holdings.back().state.value();
  }

  void Run() {
    disks_[0].map_ms = 1;
    disks_[0].map = saved_;
    rebuilt_ = RebuildMap(*Evidence::Gather(disks_));
    map_.Apply(rebuilt_.map);
  }

  const RegionRecord& RegionAt(const std::string& row, const std::string& table = "t") const {
    return *map_.Locate(map_.FindLiveTable(table)->id, {row});
  }

  std::vector<Inventory> disks_;
  MapChange saved_;
  RebuiltMap rebuilt_;
  ClusterMap map_;
};

TEST_F(Rebuild, OnlyTheLatestLogsAreInSync) {
  Hold(1, 1, {}, 4, 90);
  Hold(2, 1, {}, 5, 50);
  Hold(3, 1, {}, 5, 50);
  Run();
  EXPECT_THAT(RegionAt("a").in_sync, ElementsAre(ServerId(2), ServerId(3)));
  EXPECT_THAT(RegionAt("a").joining, ElementsAre(ServerId(1)));
  EXPECT_THAT(rebuilt_.doubts, IsEmpty());
}

TEST_F(Rebuild, AStaleReplicaNeverStandsInForAMissingServer) {
  saved_.regions = {{RegionId(1), TableId(1), {}, Epoch(5), ServerId(3), {ServerId(3)}}};
  Hold(1, 1, {}, 4);
  disks_.pop_back();
  Run();
  EXPECT_THAT(RegionAt("a").in_sync, ElementsAre(ServerId(3)));
  EXPECT_THAT(rebuilt_.doubts, ElementsAre(HasSubstr("server 3"), HasSubstr("no sound replica")));
}

TEST_F(Rebuild, AnOldParentIsKeptWhileItHasRowsThatNothingElseHas) {
  Hold(1, 1, {}, 2);
  Hold(2, 2, {"", "m"}, 3);
  Run();
  EXPECT_EQ(RegionAt("a").id, RegionId(2));
  EXPECT_FALSE(RegionAt("z").starts_empty);
  EXPECT_EQ(map_.FindRegion(RegionId(1)), nullptr) << "it would be deleted, or served";
  EXPECT_THAT(rebuilt_.doubts, ElementsAre(HasSubstr("no replica")));
}

TEST_F(Rebuild, ADroppedTableStaysDropped) {
  saved_.tables[0].state = TableState::kDropped;
  Hold(2, 1, {}, 2);
  Run();
  EXPECT_EQ(map_.FindLiveTable("t"), nullptr);
  EXPECT_THAT(map_.FindRegion(RegionId(1))->leaving, ElementsAre(ServerId(2)));
}

TEST_F(Rebuild, PartOfATableIsNeverDeletedUnasked) {
  saved_.tables[0].state = TableState::kBuilding;
  Hold(1, 1, {"", "m"}, 2);
  Hold(1, 2, {"", "m"}, 2, 1, /*table=*/2).rules.schema.name = "new";
  Run();
  EXPECT_EQ(RegionAt("a", "new").id, RegionId(2));
  EXPECT_THAT(rebuilt_.doubts, ElementsAre(HasSubstr("will be deleted"), HasSubstr("no replica")));
}

TEST_F(Rebuild, StraysOfAForgottenTableDoNotBringItBack) {
  saved_.tables = {{TableId(2), TableState::kLive, {.name = "later"}}};
  Hold(1, 1, {}, 2);
  Run();
  EXPECT_EQ(map_.FindLiveTable("t"), nullptr);
  EXPECT_EQ(map_.FindRegion(RegionId(1)), nullptr);
}

TEST_F(Rebuild, AnUnfinishedTruncateLeavesTheRowsUnderTheName) {
  Hold(1, 1, {}, 2);
  Hold(1, 2, {}, 1, 1, /*table=*/2);
  Run();
  EXPECT_EQ(RegionAt("a").id, RegionId(1));
  EXPECT_EQ(RegionAt("a", "t.recovered-2").id, RegionId(2));
}

TEST_F(Rebuild, ATruncateThatMayHaveFinishedKeepsBothTables) {
  Schema& stopped = Hold(1, 1, {}, 2).rules.schema;
  stopped.truncating = true;
  stopped.version = 2;
  Hold(1, 2, {}, 1, 1, /*table=*/2);
  Run();
  EXPECT_EQ(RegionAt("a").id, RegionId(2));
  EXPECT_FALSE(map_.FindLiveTable("t.recovered-1")->schema.truncating);
}

TEST_F(Rebuild, FoldersOfTwoClustersAreRefused) {
  disks_[1].cluster = "other";
  EXPECT_ERROR(Evidence::Gather(disks_), kInvalidArgument, "different clusters");
}

}  // namespace
}  // namespace regiondb
