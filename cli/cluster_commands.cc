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
                         {"regions", std::to_string(info.regions)}});
  };
  return json::Object({{"cluster", json::Text(cluster.id)},
                       {"masters", json::Array(cluster.masters, master)},
                       {"servers", json::Array(cluster.servers, server)},
                       {"gateways", "[]"},
                       {"web", "null"}});
}

Status ShowStatus(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const ClusterInfo cluster, admin.DescribeCluster());
  if (invocation.json()) {
    json::Print(ToJson(cluster));
    return {};
  }
  const bool led = std::ranges::any_of(cluster.masters, &MasterInfo::active);
  TextTable table({"ROLE", "ID", "ADDRESS", "STATE", "REGIONS"});
  for (const MasterInfo& master : cluster.masters) {
    table.Add({"master", std::to_string(master.id), master.address,
               master.active ? "active" : (led ? "standby" : "unknown"), ""});
  }
  for (const ServerInfo& server : cluster.servers) {
    table.Add({"regionserver", std::to_string(server.id), server.address,
               server.live ? "live" : "down", std::to_string(server.regions)});
  }
  table.Finish();
  if (!led) fmt::print("No master is active, so this is the last state that one reported.\n");
  return {};
}

Status Check(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const std::vector<std::string> problems,
                   admin.Check(invocation.argument_count() > 0 ? invocation.table_name() : ""));
  if (invocation.json())
    json::Print(json::Object({{"problems", json::Array(problems, json::Text)}}));
  for (const std::string& problem : problems) invocation.Report(problem);
  invocation.Report(problems.empty() ? "No problems." : Plural(problems.size(), "problem") + ".");
  if (!problems.empty()) invocation.exit = Exit::kFailed;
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
       .summary = "Show the masters and region servers",
       .example = "status --json",
       .run = ShowStatus},
      {.name = "check",
       .arguments = "[TABLE]",
       .summary = "Compare the region map with what the servers hold",
       .notes =
           "It finds gaps, overlaps, unavailable or stuck regions, stray replicas and servers\n"
           "that refuse writes. The exit status is 1 if there are any.",
       .example = "check users",
       .run = Check},
      {.name = "wait",
       .arguments = "[ADDRESS...]",
       .summary = "Wait until a master is active and these servers have opened their regions",
       .example = "wait 127.0.0.1:7421 --timeout 10s",
       .run = Wait},
  };
}

}  // namespace regiondb::cli
