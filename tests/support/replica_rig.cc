#include "tests/support/replica_rig.h"

#include "common/schema_rules.h"
#include "regiondb/bytes.h"
#include "regionserver/parked_records.h"
#include "regionserver/split/rebuild.h"
#include "regionserver/split/split_steps.h"

namespace regiondb {
namespace {

constexpr TableId kTable{7};
constexpr Millis kPatience{120'000};

void AppendCells(std::string_view packed, std::vector<TestCell>& cells) {
  CellReader reader(packed);
  while (reader.Next()) {
    const CellView& cell = reader.cell();
    cells.push_back({fmt::format("{}:{}", cell.family, cell.qualifier), cell.timestamp,
                     std::string(cell.value)});
  }
  EXPECT_TRUE(reader.ok());
}

}  // namespace

void PrintTo(const TestCell& cell, std::ostream* out) {
  *out << fmt::format("{}@{}={}", Escape(cell.column), cell.timestamp,
                      Quote(cell.value.substr(0, 12)));
}

TestMutation PutOf(const std::string& row, const std::string& column, const std::string& value) {
  return TestMutation{row}.Add({.column = column, .value = value});
}

ReplicaRig::Server::Server(ReplicaRig& rig)
    : stores({.compaction_threads = 2}),
      wal({rig.folder() + "/wal", 64 * kKiB, 42,
           [&rig](const File& file) { return rig.sync(file); }}),
      context{wal, stores, [&rig] { return rig.now_ms.load(); }},
      replicas(context, rig.folder() + "/regions") {}

ReplicaRig::ReplicaRig()
    : schema_(*ApplyChange({.name = "t", .split = Settings().table}, AsChange({}))),
      server_(std::make_unique<Server>(*this)) {
  regions_[""] = {.id = last_id_, .table = kTable, .epoch = Epoch(1)};
  replicas().Recover().OrDie();
  replicas().Create(last_id_, Epoch(1));
  LeadAll().OrDie();
}

Status ReplicaRig::LeadAll() {
  for (const auto& [start, region] : regions_) {
    const std::shared_ptr<Replica> replica = replicas().Find(region.id);
    if (replica == nullptr) return NotFound("region {} is lost", region.id);
    RETURN_IF_ERROR(replica->Lead(region, schema_));
    RETURN_IF_ERROR(replica->Settle(After(kPatience)));
  }
  return {};
}

Status ReplicaRig::Recover() {
  server_ = std::make_unique<Server>(*this);
  return replicas().Recover();
}

Status ReplicaRig::Restart() {
  Crash();
  RETURN_IF_ERROR(Recover());
  for (auto& [start, region] : regions_) region.epoch = region.epoch.Next();
  return LeadAll();
}

Status ReplicaRig::Alter(const TableChange& change) {
  ASSIGN_OR_RETURN(schema_, ApplyChange(schema_, change));
  return LeadAll();
}

Status ReplicaRig::Split(const std::string& row) {
  if (regions_.contains(row)) return {};
  const RegionRecord parent = FindByStart(regions_, {row})->second;
  const SplitIntent split{row, last_id_.Next(), last_id_.Next().Next()};
  last_id_ = split.upper;
  RETURN_IF_ERROR(CarryOutSplit(*ReplicaOf({row}), split, replicas(), [](std::string_view) {}));
  const Epoch epoch = parent.epoch.Next();
  regions_[parent.range.start] = {split.lower, kTable, {parent.range.start, row}, epoch};
  regions_[row] = {split.upper, kTable, {row, parent.range.stop}, epoch};
  RETURN_IF_ERROR(LeadAll());
  return replicas().Delete({{parent.id, epoch}});
}

Status ReplicaRig::Trim(const std::string& row, const StepObserver& on_step) {
  const std::shared_ptr<Replica> replica = ReplicaOf({row});
  RETURN_IF_ERROR(replica->Flush());  // A replica that has never had a row has no folder yet.
  return RebuildReplica(
      *replica, {.disk_reserve = 0}, [] { return false; }, on_step);
}

Status ReplicaRig::TrimWal() {
  const uint64_t newest = server_->wal.segments().newest();
  uint64_t first_needed = newest;
  for (const auto& replica : replicas().All()) {
    if (replica->facts().report.phase == ReplicaPhase::kFailed)
      RETURN_IF_ERROR(ParkRecords(*replica, newest));
    first_needed = std::min(first_needed, replica->facts().first_segment());
  }
  return server_->wal.segments().Trim(first_needed);
}

std::shared_ptr<Replica> ReplicaRig::ReplicaOf(KeyPosition position) const {
  return server_->replicas.Find(FindByStart(regions_, position)->second.id);
}

RegionCall ReplicaRig::CallTo(Replica& replica) { return {replica, kTable, After(kPatience)}; }

Result<std::vector<ReplicaRig::Started>> ReplicaRig::Start(const std::vector<TestMutation>& batch,
                                                           std::optional<WriteId> id) {
  const std::string session = NewUuid().substr(0, 16);
  std::map<RegionId, std::vector<Operation>> by_region;
  for (size_t i = 0; i < batch.size(); ++i) {
    by_region[ReplicaOf({batch[i].row})->region()].push_back({i, batch[i].row, batch[i].steps});
  }
  std::vector<Started> started;
  for (auto& [region, operations] : by_region) {
    std::ranges::stable_sort(operations, {}, &Operation::row);
    uint64_t room = UINT64_MAX;
    const std::shared_ptr<Replica> replica = replicas().Find(region);
    std::string outcomes;
    ASSIGN_OR_RETURN(const Replica::Receipt receipt,
                     StartMutations(CallTo(*replica), operations,
                                    id.value_or(WriteId{session, 1, now_ms}), {}, room, outcomes));
    for (Decoder in(outcomes); !in.done();) {
      const Outcome outcome = TakeOutcome(in);
      if (outcome.kind != OutcomeKind::kDone) return InvalidArgument("{}", outcome.bytes);
    }
    started.push_back({replica, receipt});
  }
  return started;
}

Status ReplicaRig::Await(const std::vector<Started>& writes) {
  for (const Started& write : writes) {
    RETURN_IF_ERROR(write.replica->Await(write.receipt, After(kPatience)));
  }
  return {};
}

Status ReplicaRig::Write(const std::vector<TestMutation>& batch, std::optional<WriteId> id) {
  ASSIGN_OR_RETURN(const std::vector<Started> started, Start(batch, id));
  return Await(started);
}

Result<std::vector<TestCell>> ReplicaRig::Get(const std::string& row, const ReadOptions& options) {
  std::string outcomes;
  const Operation get{0, row};
  uint64_t room = 1;
  RETURN_IF_ERROR(ServeGets(CallTo(*ReplicaOf({row})), {&get, 1}, EncodeReadOptions(options), {},
                            room, outcomes));
  Decoder in(outcomes);
  const Outcome outcome = TakeOutcome(in);
  if (outcome.kind != OutcomeKind::kDone) return InvalidArgument("not read: {}", outcome.bytes);
  std::vector<TestCell> cells;
  AppendCells(outcome.bytes, cells);
  return cells;
}

Result<Page> ReplicaRig::ReadPage(const PageRequest& request, const ReadOptions& options) {
  const KeyRange& rows = request.cursor.rows;
  const auto replica = ReplicaOf({request.reverse ? rows.stop : rows.start, request.reverse});
  return ServePage(CallTo(*replica), request, EncodeReadOptions(options));
}

Result<std::vector<TestRow>> ReplicaRig::Scan(PageRequest request, const ReadOptions& options) {
  std::vector<TestRow> rows;
  for (bool continued = false;;) {
    ASSIGN_OR_RETURN(const Page page, ReadPage(request, options));
    if (page.row_changed) return Busy("a row changed");
    for (Decoder in(page.rows); !in.done();) {
      const PageRow piece = TakePageRow(in);
      if (!std::exchange(continued, piece.continues)) rows.emplace_back().first = piece.key;
      AppendCells(piece.cells, rows.back().second);
    }
    if (!page.next) return rows;
    request.cursor = *page.next;
  }
}

}  // namespace regiondb
