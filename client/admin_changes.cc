// The Admin calls that change the map, and so need the master.
#include "client/cluster.h"
#include "client/inspection.h"
#include "common/errors.h"
#include "common/rpc/convert.h"
#include "common/schema_rules.h"
#include "regiondb/admin.h"
#include "wire/MasterService.h"

namespace regiondb {
namespace {

using MasterCall = std::function<void(wire::MasterServiceClient& master, wire::Status& reply,
                                      const wire::AdminCall& call)>;

// Repeats the call, under one id, until the master says that the work is finished.
Status CallMaster(Cluster& cluster, Millis timeout, std::string_view table,
                  const MasterCall& send) {
  wire::AdminCall call;
  call.id = static_cast<int64_t>(RandomId());
  ASSIGN_OR_RETURN(call.table, CanonicalTableName(table));
  bool uncertain = false;
  Retry retry(timeout);
  const auto attempt = [&]() -> Status {
    ASSIGN_OR_RETURN(const MapAnswer answer, cluster.ReadFreshMap({MapQuery::kNoTable}, retry));
    const MasterRecord* master = ActiveMaster(*answer.excerpt.members);
    if (!answer.from_master || master == nullptr) return Unavailable("no master is active");
    call.wait_ms = retry.ServerWaitMs();
    wire::Status reply;
    const CallResult result = cluster.pool().Call<wire::MasterServiceClient>(
        {master->address}, retry.AttemptTimeout(), [&](auto& stub) { send(stub, reply, call); });
    Status status = result.status.ok() ? FromWire(reply) : result.status;
    uncertain |= result.sent && (status.code() == StatusCode::kUnavailable ||
                                 status.code() == StatusCode::kOutcomeUnknown);
    return status;
  };
  Status telling;  // The master's own reason says more than a last attempt that ran out of time.
  while (true) {
    Status status = attempt();
    const bool waiting = status.code() == StatusCode::kOutcomeUnknown;
    const bool timed_out = status.code() == StatusCode::kDeadlineExceeded;
    if (!waiting && !timed_out && !IsPassing(status)) return status;
    if (waiting || telling.code() != StatusCode::kOutcomeUnknown) telling = status;
    if (!retry.Pause()) return retry.GiveUp(telling, uncertain);
  }
}

Result<std::vector<std::string>> Recover(Cluster& cluster, Millis timeout, std::string_view table,
                                         bool force) {
  std::vector<std::string> losses;
  RETURN_IF_ERROR(CallMaster(cluster, timeout, table, [&](auto& master, auto& status, auto& call) {
    wire::RecoverReply reply;
    master.RecoverTable(reply, call, force);
    status = reply.status;
    losses.insert(losses.end(), reply.losses.begin(), reply.losses.end());
  }));
  return losses;
}

Status CheckSize(Cluster& cluster, const std::vector<std::string>& split_keys) {
  if (std::ssize(split_keys) >= kMaxRegionsPerCreate) {
    return InvalidArgument("{} regions are more than limits.regions_per_create allows",
                           split_keys.size() + 1);
  }
  uint64_t size = 0;
  for (const std::string& key : split_keys) size += key.size();
  return cluster.pool().greeting()->limits.CheckRequest(size);
}

}  // namespace

Status Admin::CreateTable(const TableSpec& spec) const {
  RETURN_IF_ERROR(CheckSize(*cluster_, spec.split_keys));
  const wire::TableChange table = ToWire(AsChange(spec));
  return CallMaster(*cluster_, timeout_, spec.name, [&](auto& master, auto& reply, auto& call) {
    master.CreateTable(reply, call, table, spec.split_keys);
  });
}

Status Admin::AlterTable(std::string_view table, const TableChange& change) const {
  return CallMaster(*cluster_, timeout_, table, [&](auto& master, auto& reply, auto& call) {
    master.AlterTable(reply, call, ToWire(change));
  });
}

Status Admin::DisableTable(std::string_view table) const {
  return AlterTable(table, {.enabled = false});
}

Status Admin::EnableTable(std::string_view table) const {
  return AlterTable(table, {.enabled = true});
}

Status Admin::TruncateTable(std::string_view table) const {
  return CallMaster(*cluster_, timeout_, table, [](auto& master, auto& reply, auto& call) {
    master.TruncateTable(reply, call);
  });
}

Status Admin::DropTable(std::string_view table) const {
  ASSIGN_OR_RETURN(const std::string name, CanonicalTableName(table));
  for (Retry retry(timeout_);;) {
    ASSIGN_OR_RETURN(const MapAnswer answer, cluster_->ReadFreshMap({name}, retry));
    if (answer.from_master) {
      const int64_t first_id = ToWire(answer.excerpt.tables.front().first_id);
      return CallMaster(
          *cluster_, Remaining(retry.deadline()), name,
          [&](auto& master, auto& reply, auto& call) { master.DropTable(reply, call, first_id); });
    }
    if (!retry.Pause()) return retry.GiveUp(Unavailable("no master is active"), false);
  }
}

Result<std::vector<std::string>> Admin::PlanRecovery(std::string_view table) const {
  return Recover(*cluster_, timeout_, table, /*force=*/false);
}

Result<std::vector<std::string>> Admin::ForceRecovery(std::string_view table) const {
  return Recover(*cluster_, timeout_, table, /*force=*/true);
}

Status Admin::SplitAtRows(std::string_view table, const std::vector<std::string>& rows) const {
  RETURN_IF_ERROR(CheckSize(*cluster_, rows));
  return CallMaster(*cluster_, timeout_, table, [&](auto& master, auto& reply, auto& call) {
    master.SplitTable(reply, call, rows);
  });
}

Status Admin::SplitAt(std::string_view table, std::string_view row) const {
  return SplitAtRows(table, {std::string(row)});
}

Result<std::vector<std::string>> Admin::SplitRegions(std::string_view table) const {
  ASSIGN_OR_RETURN(const std::string name, CanonicalTableName(table));
  Retry retry(timeout_);
  ASSIGN_OR_RETURN(const Inspection inspection, Inspect(*cluster_, name, Depth::kMiddles, retry));
  std::vector<std::string> rows;
  std::string obstacle;
  for (const RegionRecord& region : inspection.map.regions) {
    RETURN_IF_ERROR(inspection.servers.at(region.primary).reached);
    const ReplicaDetail* detail = inspection.DetailOf(region);
    if (detail != nullptr && !detail->split_row.empty()) {
      rows.push_back(detail->split_row);
    } else if (obstacle.empty()) {
      obstacle = fmt::format("region {}: {}", region.id, inspection.Describe(region).explanation);
    }
  }
  if (rows.empty()) return InvalidArgument("no region of '{}' can be split; {}", name, obstacle);
  RETURN_IF_ERROR(WithTimeout(Remaining(retry.deadline())).SplitAtRows(name, rows));
  return rows;
}

}  // namespace regiondb
