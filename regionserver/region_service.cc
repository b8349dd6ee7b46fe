#include "regionserver/region_service.h"

#include <algorithm>

#include "common/errors.h"
#include "common/rpc/convert.h"
#include "regionserver/query/region_calls.h"
#include "wire/RegionService.h"

namespace regiondb {
namespace {

// A request that waits longer is told "busy", which also bounds how long a shutdown takes.
constexpr Millis kMaxGateWait{1000};
constexpr Millis kMaxSyncWait{30'000};
constexpr uint64_t kRoomPerBatch = 8 * kMiB;
constexpr size_t kRoutesPerRefusal = 32;

class RegionService : public wire::RegionServiceIf {
 public:
  explicit RegionService(const RegionServiceParts& parts) : parts_(parts) {}

  void ReadMap(wire::MapReply& reply, const wire::MapQuery& query) override {
    parts_.map.Read([&](const ClusterMap& map) {
      if (map.members().servers.empty()) {
        reply.status = ToWire(Unavailable("server {} has not heard from a master", parts_.self));
      } else {
        reply = AnswerMapQuery(map, query);
      }
    });
  }

  void Batch(wire::BatchReply& reply, const wire::BatchRequest& request) override {
    Waits waits{After(std::min(Millis(request.wait_ms), kMaxGateWait)),
                After(std::min(Millis(request.wait_ms), kMaxSyncWait))};
    uint64_t size = 0;
    for (const wire::RegionCall& call : request.calls) size += call.operations.size();
    Status admitted = parts_.limits.CheckRequest(size);
    if (admitted.ok() && request.__isset.write_id) admitted = parts_.flusher.Writable();

    reply.replies.resize(request.calls.size());
    std::vector<Started> started;
    uint64_t room = kRoomPerBatch;
    for (size_t i = 0; i < request.calls.size(); ++i) {
      if (room == 0) break;
      wire::RegionReply& out = reply.replies[i];
      const Status status =
          admitted.ok() ? Start(request, request.calls[i], waits, room, out, started) : admitted;
      out.status = ToWire(status);
      if (!status.ok()) out.outcomes.clear();
    }
    for (const Started& write : started) {
      // It is in the log, so whatever went wrong, it may yet take effect.
      const Status status = write.replica->Await(write.receipt, waits.sync);
      if (status.ok()) continue;
      const bool passing =
          status.code() == StatusCode::kUnavailable || status.code() == StatusCode::kWrongRegion;
      write.reply->status = ToWire(Status(
          passing ? StatusCode::kUnavailable : StatusCode::kOutcomeUnknown, status.message()));
    }
  }

  void Scan(wire::ScanReply& reply, const wire::ScanRequest& request) override {
    const PageRequest page_request{
        .cursor = {{request.cursor.start, request.cursor.stop}, request.cursor.token},
        .reverse = request.reverse,
        .max_rows = static_cast<uint64_t>(std::max<int64_t>(request.max_rows, 1)),
        .max_bytes = std::clamp<uint64_t>(request.max_bytes, 1, kMaxPageSize),
        .count_only = request.count_only,
        .pieces = request.pieces};
    const TableId table(request.table);
    Result<Page> page = [&]() -> Result<Page> {
      ASSIGN_OR_RETURN(const auto replica, FindReplica(RegionId(request.region)));
      const Deadline deadline = After(std::min(Millis(request.wait_ms), kMaxGateWait));
      return ServePage({*replica, table, deadline}, page_request, request.selection);
    }();
    reply.status = ToWire(page.status());
    const KeyRange& rows = page_request.cursor.rows;
    AddRoutes(page.status(), table, {request.reverse ? rows.stop : rows.start, request.reverse},
              reply);
    if (!page.ok()) return;
    reply.rows = std::move(page->rows);
    reply.whole_rows = static_cast<int64_t>(page->whole_rows);
    reply.row_changed = page->row_changed;
    if (page->next) {
      reply.__isset.rest = true;
      reply.rest.start = std::move(page->next->rows.start);
      reply.rest.stop = std::move(page->next->rows.stop);
      reply.rest.token = std::move(page->next->token);
    }
  }

  void Inspect(wire::InspectReply& reply, const wire::InspectRequest& request) override {
    reply.replicas = ToWire(parts_.reconciler.Inspect(TableId(request.table), request.split_rows));
    reply.writable = ToWire(parts_.flusher.Writable());
  }

 private:
  struct Waits {
    Deadline gate;
    Deadline sync;
  };
  struct Started {
    std::shared_ptr<Replica> replica;
    Replica::Receipt receipt;
    wire::RegionReply* reply;
  };

  Result<std::shared_ptr<Replica>> FindReplica(RegionId id) const {
    if (std::shared_ptr<Replica> replica = parts_.replicas.Find(id)) return replica;
    const bool should_be_here = parts_.map.Read([&](const ClusterMap& map) {
      const RegionRecord* region = map.FindRegion(id);
      const TableRecord* table = region != nullptr ? map.FindTable(region->table) : nullptr;
      return table != nullptr && table->state == TableState::kLive &&
             region->primary == parts_.self;
    });
    if (should_be_here && !parts_.replicas.DeletedAt(id) && !parts_.replicas.Find(id)) {
      return MissingReplica(id);
    }
    return WrongRegion("region {} is not on server {}", id, parts_.self);
  }

  Status Start(const wire::BatchRequest& request, const wire::RegionCall& call, const Waits& waits,
               uint64_t& room, wire::RegionReply& out, std::vector<Started>& started) const {
    ASSIGN_OR_RETURN(const std::vector<Operation> operations, DecodeOperations(call.operations));
    const TableId table(call.table);
    Status status = [&]() -> Status {
      ASSIGN_OR_RETURN(const auto replica, FindReplica(RegionId(call.region)));
      const RegionCall target{*replica, table, waits.gate};
      if (!request.__isset.write_id) {
        return ServeGets(target, operations, request.selection, parts_.limits, room, out.outcomes);
      }
      const WriteId id{request.write_id.session, static_cast<uint64_t>(request.write_id.call),
                       request.write_id.first_sent_ms};
      ASSIGN_OR_RETURN(const Replica::Receipt receipt,
                       StartMutations(target, operations, id, parts_.limits, room, out.outcomes));
      started.push_back({replica, receipt, &out});
      return {};
    }();
    AddRoutes(status, table, {operations.front().row}, out);
    return status;
  }

  // A stale route is refused together with the newer ones, so that healing takes one round trip.
  template <typename Reply>
  void AddRoutes(const Status& status, TableId id, KeyPosition from, Reply& reply) const {
    if (status.code() != StatusCode::kWrongRegion) return;
    parts_.map.Read([&](const ClusterMap& map) {
      if (const TableRecord* table = map.FindTable(id)) {
        reply.__set_routes(ToWire(map.Excerpt(table->schema.name, from, kRoutesPerRefusal)));
      }
    });
  }

  const RegionServiceParts parts_;
};

}  // namespace

std::shared_ptr<apache::thrift::TProcessor> NewRegionService(const RegionServiceParts& parts) {
  return std::make_shared<wire::RegionServiceProcessor>(std::make_shared<RegionService>(parts));
}

}  // namespace regiondb
