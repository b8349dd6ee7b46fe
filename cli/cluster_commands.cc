#include <algorithm>

#include "cli/command.h"
#include "cli/output.h"
#include "common/text.h"

namespace regiondb::cli {
namespace {

std::string ToJson(const ClusterInfo& cluster) {
  const auto master = [](const MasterInfo& info) {
    return json::Object({{"id", std::to_string(info.id)},
                         {"address", json::Text(info.address)},
                         {"active", json::Bool(info.active)}});
  };
  const auto server = [](const ServerInfo& info) {
    return json::Object({{"id", std::to_string(info.id)},
                         {"address", json::Text(info.address)},
                         {"live", json::Bool(info.live)},
                         {"regions", std::to_string(info.regions)},
                         {"replicas", std::to_string(info.replicas)},
                         {"rack", json::Text(info.rack)},
                         {"trouble", json::Text(info.trouble)},
                         {"label", json::Text(info.label)},
                         {"draining", json::Bool(info.duty != Duty::kServing)}});
  };
  const auto gateway = [](const GatewayInfo& info) {
    return json::Object({{"id", std::to_string(info.id)},
                         {"address", json::Text(info.address)},
                         {"thrift2_address", json::Text(info.thrift2_address)}});
  };
  const auto region = [](const RegionName& name) {
    return json::Object({{"table", json::Text(name.table)}, {"region", std::to_string(name.id)}});
  };
  const auto reshard = [](const ReshardInfo& info) {
    return json::Object({{"table", json::Text(info.table)},
                         {"buckets", std::to_string(info.hashing.buckets)},
                         {"stage", json::Text(info.stage)},
                         {"percent", std::to_string(info.percent)}});
  };
  return json::Object({{"cluster", json::Text(cluster.id)},
                       {"masters", json::Array(cluster.masters, master)},
                       {"servers", json::Array(cluster.servers, server)},
                       {"gateways", json::Array(cluster.gateways, gateway)},
                       {"web", cluster.web.empty() ? "null" : json::Text(cluster.web)},
                       {"balancer", json::Text(NameOf(cluster.balancer))},
                       {"balancing", json::Bool(cluster.balancing)},
                       {"indexes", json::Array(cluster.indexes, IndexToJson)},
                       {"reshards", json::Array(cluster.reshards, reshard)},
                       {"unavailable", json::Array(cluster.unavailable, region)},
                       {"under_replicated", json::Array(cluster.under_replicated, region)},
                       {"warnings", json::Array(cluster.warnings, json::Text)}});
}

Status ShowStatus(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const ClusterInfo cluster, admin.DescribeCluster());
  if (invocation.json()) {
    PrintLine(ToJson(cluster));
    return {};
  }
  const bool led = std::ranges::any_of(cluster.masters, &MasterInfo::active);
  TextTable table({"ROLE", "ID", "ADDRESS", "STATE", "LEADS", "HOLDS", "RACK", "LABEL"});
  for (const MasterInfo& master : cluster.masters) {
    table.Add({"master", std::to_string(master.id), master.address,
               master.active ? "active" : (led ? "standby" : "unknown"), "", "", "", ""});
  }
  for (const ServerInfo& server : cluster.servers) {
    table.Add({"regionserver", std::to_string(server.id), server.address,
               fmt::format("{}{}", server.live ? "live" : "down",
                           server.duty == Duty::kServing ? ""
                           : server.replicas > 0         ? ", draining"
                                                         : ", drained"),
               std::to_string(server.regions), std::to_string(server.replicas), server.rack,
               server.label});
  }
  for (const GatewayInfo& gateway : cluster.gateways) {
    const std::string id = std::to_string(gateway.id);
    table.Add({"gateway", id, gateway.address, "Thrift 1", "", "", "", ""});
    table.Add({"gateway", id, gateway.thrift2_address, "Thrift 2", "", "", "", ""});
  }
  table.Finish();
  if (!cluster.indexes.empty()) {
    PrintLine("");
    PrintIndexes(cluster.indexes);
  }
  for (const ReshardInfo& info : cluster.reshards)
    PrintLine(fmt::format("Table '{}' is being resharded: {}.", info.table, DescribeStage(info)));
  for (const ServerInfo& server : cluster.servers) {
    if (!server.trouble.empty())
      PrintLine(fmt::format("Warning: server {}: {}", server.id, server.trouble));
  }
  for (const std::string& warning : cluster.warnings)
    PrintLine(fmt::format("Warning: {}", warning));
  if (led && (cluster.balancing || cluster.balancer != BalancerMode::kAuto))
    invocation.Report(DescribeBalancer(admin, cluster));
  if (!cluster.web.empty()) PrintLine("The cluster's page is at " + cluster.web);
  if (!led) PrintLine("No master is active, so this is the last state that one reported.");
  return {};
}

Status Check(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  const std::string table = invocation.argument_count() > 0 ? invocation.table_name() : "";
  ASSIGN_OR_RETURN(std::vector<std::string> problems, admin.Check(table));
  if (invocation.line().Has("deep")) {
    ASSIGN_OR_RETURN(const std::vector<std::string> more, admin.CompareReplicas(table));
    problems.insert(problems.end(), more.begin(), more.end());
    ASSIGN_OR_RETURN(const std::vector<std::string> of_indexes, admin.CompareIndexes(table));
    problems.insert(problems.end(), of_indexes.begin(), of_indexes.end());
  }
  if (invocation.json()) PrintLine(json::Object({{"problems", json::Array(problems, json::Text)}}));
  for (const std::string& problem : problems) invocation.Report(problem);
  invocation.Report(problems.empty() ? "No problems." : Plural(problems.size(), "problem") + ".");
  if (!problems.empty()) invocation.exit = Exit::kFailed;
  return {};
}

Status Recover(Invocation& invocation) {
  const bool force = invocation.line().Has("force");
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  const std::string& table = invocation.table_name();
  ASSIGN_OR_RETURN(const std::vector<std::string> losses,
                   force ? admin.ForceRecovery(table) : admin.PlanRecovery(table));
  if (invocation.json()) {
    PrintLine(
        json::Object({{"forced", json::Bool(force)}, {"losses", json::Array(losses, json::Text)}}));
  }
  for (const std::string& loss : losses) invocation.Report(loss);
  if (losses.empty()) {
    invocation.Report("Every region has an in-sync replica on a live server; nothing was changed.");
  } else if (force) {
    invocation.Report(fmt::format("Recovered {}.", Plural(losses.size(), "region")));
  } else {
    invocation.Report(
        "Nothing was changed. Starting one of the in-sync servers loses nothing; if none will "
        "return, add --force.");
    invocation.exit = Exit::kFailed;
  }
  return {};
}

Status Wait(Invocation& invocation) {
  const std::vector<std::string>& words = invocation.line().words();
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  return admin.AwaitServing({words.begin() + 1, words.end()});
}

}  // namespace

std::vector<Command> ClusterCommands() {
  return {
      {.name = "status",
       .summary = "Show the cluster's processes, and warn of regions in trouble",
       .example = "status --json",
       .run = ShowStatus},
      {.name = "check",
       .arguments = "[TABLE]",
       .summary = "Compare the region map with what the servers hold",
       .options = {{"deep", "",
                    "also compare every replica with its peers, and every index with its table"}},
       .notes = "It finds gaps, overlaps, unavailable, under-replicated or stuck regions, stray "
                "replicas\n"
                "and servers that refuse writes. The exit status is 1 if there are any.",
       .example = "check users --deep",
       .run = Check},
      {.name = "recover",
       .arguments = "TABLE",
       .summary = "Bring back the regions that have lost every in-sync replica",
       .options = {{"force", "", "do it; without this, only say what would be lost"},
                   {"yes", "", "accepted, and not needed beside --force"}},
       .notes =
           "Each goes on from its most complete stale replica, or else starts empty. The replicas\n"
           "that are given up are deleted if their servers return.",
       .example = "recover users",
       .run = Recover},
      {.name = "wait",
       .arguments = "[ADDRESS...]",
       .summary = "Wait until a master is active and these servers have caught up",
       .example = "wait 127.0.0.1:7421 --timeout 10s",
       .run = Wait},
  };
}

}  // namespace regiondb::cli
