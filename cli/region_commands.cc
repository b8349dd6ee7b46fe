#include <algorithm>

#include "cli/command.h"
#include "cli/output.h"
#include "common/text.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

std::string ToJson(const RegionInfo& region) {
  const auto number = [](uint64_t id) { return std::to_string(id); };
  return json::Object({{"id", number(region.id)},
                       {"start", json::Bytes(region.range.start)},
                       {"end", json::Bytes(region.range.stop)},
                       {"primary", number(region.primary)},
                       {"replicas", json::Array(region.replicas, number)},
                       {"bytes", number(region.bytes)},
                       {"joining", json::Array(region.joining, number)},
                       {"epoch", number(region.epoch)},
                       {"state", json::Text(region.state)},
                       {"pinned", json::Bool(region.pinned)},
                       {"trimmed", json::Bool(!region.untrimmed)},
                       {"explanation", json::Text(region.explanation)}});
}

std::string ShowBackups(const RegionInfo& region) {
  std::vector<std::string> servers;
  for (const uint64_t id : region.replicas) {
    if (id != region.primary) servers.push_back(std::to_string(id));
  }
  for (const uint64_t id : region.joining) servers.push_back(fmt::format("{}(behind)", id));
  return servers.empty() ? "-" : Join(servers, ",");
}

void PrintRegions(const std::vector<RegionInfo>& regions) {
  uint64_t total = 0;
  for (const RegionInfo& region : regions) total += region.bytes;
  TextTable table({"REGION", "START", "END", "SERVER", "BACKUPS", "SIZE", "SHARE", "STATE"});
  for (const RegionInfo& region : regions) {
    table.Add({std::to_string(region.id), ShowKey(region.range.start), ShowKey(region.range.stop),
               std::to_string(region.primary), ShowBackups(region), FormatSize(region.bytes),
               total == 0 ? "-" : fmt::format("{}%", (100 * region.bytes + total / 2) / total),
               region.state + (region.untrimmed ? ", not yet trimmed" : "")});
  }
  table.Finish();
}

Status Regions(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const auto regions, admin.ListRegions(invocation.table_name()));
  invocation.json() ? json::Print(json::Array(regions, ToJson)) : PrintRegions(regions);
  return {};
}

Status Locate(Invocation& invocation) {
  ASSIGN_OR_RETURN(const std::string row, Unescape(invocation.argument(1)));
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const RegionInfo region, admin.LocateRegion(invocation.table_name(), row));
  if (invocation.json()) json::Print(ToJson(region));
  invocation.Report(fmt::format("Region {} {} on server {}: {}, {}", region.id,
                                region.range.ToString(), region.primary, FormatSize(region.bytes),
                                region.state));
  return {};
}

Status Split(Invocation& invocation) {
  std::vector<std::string> rows;
  if (invocation.argument_count() > 1) {
    ASSIGN_OR_RETURN(rows.emplace_back(), Unescape(invocation.argument(1)));
  }
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  if (rows.empty()) {
    ASSIGN_OR_RETURN(rows, admin.SplitRegions(invocation.table_name()));
  } else {
    RETURN_IF_ERROR(admin.SplitAt(invocation.table_name(), rows.front()));
  }
  if (invocation.json()) json::Print(json::Object({{"splits", json::Array(rows, json::Bytes)}}));
  for (const std::string& row : rows) invocation.Report("Split at " + Quote(row) + ".");
  return {};
}

Status Explain(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const Schema schema, admin.DescribeTable(invocation.table_name()));
  ASSIGN_OR_RETURN(const auto regions, admin.ListRegions(invocation.table_name()));
  if (invocation.json()) {
    json::Print(json::Array(regions, ToJson));
    return {};
  }
  fmt::print("Table '{}' has {}, under the {} split policy.\n", schema.name,
             Plural(regions.size(), "region"), schema.split.policy);
  TextTable table({"REGION", "START", "BOUNDARY", "WHY IT HAS OR HAS NOT SPLIT"});
  for (const RegionInfo& region : regions) {
    const char* origin = region.pinned ? "chosen by a user" : "automatic split";
    table.Add({std::to_string(region.id), ShowKey(region.range.start),
               region.range.start.empty() ? "table's start" : origin, region.explanation});
  }
  table.Finish();
  return {};
}

}  // namespace

std::vector<Command> RegionCommands() {
  return {
      {.name = "regions",
       .arguments = "TABLE",
       .summary = "List a table's regions, with their servers and sizes",
       .example = "regions users",
       .run = Regions},
      {.name = "locate",
       .arguments = "TABLE ROW",
       .summary = "Show the region that holds a row",
       .example = "locate users ada",
       .run = Locate},
      {.name = "split",
       .arguments = "TABLE [ROW]",
       .summary = "Split at a row, or split every region in the middle",
       .notes = "ROW becomes the first key of a region. It works under every split policy.",
       .example = "split users m",
       .run = Split},
      {.name = "explain",
       .arguments = "TABLE",
       .summary = "Say for each region why it has or has not split",
       .example = "explain users",
       .run = Explain},
  };
}

}  // namespace regiondb::cli
