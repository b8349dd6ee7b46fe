#include "client/inspection.h"

#include "client/cluster.h"
#include "common/errors.h"
#include "common/rpc/convert.h"
#include "wire/RegionService.h"

namespace regiondb {
namespace {

ServerInspection InspectServer(Cluster& cluster, const ServerRecord& server,
                               const wire::InspectRequest& request, Millis timeout) {
  wire::InspectReply reply;
  const CallResult result = cluster.pool().Call<wire::RegionServiceClient>(
      {server.address, server.uuid}, timeout, [&](auto& stub) { stub.Inspect(reply, request); });
  ServerInspection inspection{result.status, FromWire(reply.writable)};
  for (ReplicaDetail& detail : FromWire(reply.replicas)) {
    const RegionId region = detail.report.region;
    inspection.replicas.emplace(region, std::move(detail));
  }
  return inspection;
}

}  // namespace

Result<Inspection> Inspect(Cluster& cluster, const std::string& table, bool find_middles,
                           Retry& retry) {
  ASSIGN_OR_RETURN(
      MapAnswer answer,
      cluster.ReadFreshMap({.table = table, .max_regions = MapQuery::kAllRegions}, retry));
  const Members members = answer.excerpt.members.value_or(Members());
  Inspection inspection{std::move(answer.excerpt), answer.from_master};
  wire::InspectRequest request;
  request.table = table.empty() ? 0 : ToWire(inspection.map.tables.front().id);
  request.split_rows = find_middles;
  for (const ServerRecord& server : members.servers) {
    constexpr Millis kDownServerTimeout{500};
    const Millis timeout = find_middles ? Remaining(retry.deadline()) : retry.AttemptTimeout();
    inspection.servers[server.id] = InspectServer(
        cluster, server, request, server.live ? timeout : std::min(timeout, kDownServerTimeout));
  }
  return inspection;
}

const ReplicaDetail* Inspection::DetailOf(const RegionRecord& region) const {
  const auto server = servers.find(region.primary);
  if (server == servers.end()) return nullptr;
  const auto found = server->second.replicas.find(region.id);
  return found == server->second.replicas.end() ? nullptr : &found->second;
}

RegionInfo Inspection::Describe(const RegionRecord& region) const {
  RegionInfo info{.id = region.id.value(),
                  .range = region.range,
                  .epoch = region.epoch.value(),
                  .primary = region.primary.value(),
                  .pinned = region.pinned};
  for (const ServerId server : region.in_sync) info.replicas.push_back(server.value());
  const ReplicaDetail* detail = DetailOf(region);
  if (detail == nullptr) {
    const auto server = servers.find(region.primary);
    const bool reached = server != servers.end() && server->second.reached.ok();
    info.state = reached ? "failed" : "unreachable";
    info.explanation = fmt::format("server {} {}", region.primary,
                                   reached ? "does not hold it" : "does not answer");
    return info;
  }
  const ReplicaReport& report = detail->report;
  const bool serving = report.phase == ReplicaPhase::kServing && report.epoch == region.epoch;
  info.state = report.phase == ReplicaPhase::kFailed                   ? "failed"
               : region.split || report.phase == ReplicaPhase::kSealed ? "splitting"
               : serving                                               ? "serving"
                                                                       : "opening";
  info.bytes = detail->bytes;
  info.untrimmed = detail->untrimmed;
  info.explanation = detail->verdict;
  return info;
}

}  // namespace regiondb
