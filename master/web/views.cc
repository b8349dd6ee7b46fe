#include "master/web/views.h"

#include <algorithm>
#include <array>

#include "common/feeds.h"
#include "common/hashing.h"
#include "common/json.h"
#include "common/schema_rules.h"
#include "common/text.h"
#include "master/procedures/table_steps.h"
#include "master/web/census.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr size_t kTablesShown = 50;
constexpr size_t kSegmentsPerBar = 300;
constexpr size_t kItemsShown = 50;  // In any list.
constexpr size_t kHotRowsShown = 10;
constexpr size_t kKeySizeShown = 200;

template <typename Number>
std::string Plain(Number number) {
  return fmt::format("{}", number);
}

// The first few, and how many there are.
template <typename Item, typename Function>
std::string Some(const std::vector<Item>& items, size_t most, Function&& to_json) {
  return json::Object(
      {{"count", Plain(items.size())},
       {"items", json::Array(std::span(items).first(std::min(most, items.size())), to_json)}});
}

std::string KeyText(std::string_view key) {
  return Escape(key.substr(0, kKeySizeShown)) + (key.size() > kKeySizeShown ? "..." : "");
}

std::string Bound(const Schema& schema, std::string_view stored) {
  return json::Text(schema.hashing.hashed() && !stored.empty()
                        ? ShowStoredKey(schema.hashing, stored)
                        : KeyText(stored));
}

RegionUsage UsageOf(const ClusterState& state, RegionId region) {
  const auto found = state.usage.find(region);
  return found == state.usage.end() ? RegionUsage() : found->second;
}

std::string NameOf(RegionHealth health) {
  constexpr std::array kNames = {"serving", "short of replicas", "opening", "unavailable"};
  return json::Text(kNames.at(static_cast<size_t>(health)));
}

// One region, or a run of neighbours, under the server that leads most of it.
std::string Segment(const ClusterState& state, const Schema& schema,
                    std::span<const RegionRecord* const> run) {
  RegionUsage sum;
  RegionHealth worst = RegionHealth::kWell;
  std::map<ServerId, uint64_t> led;
  for (const RegionRecord* region : run) {
    const RegionUsage usage = UsageOf(state, region->id);
    sum = {sum.bytes + usage.bytes, sum.load + usage.load};
    worst = std::max(worst, HealthOf(state, schema, *region));
    led[region->primary] += usage.bytes + 1;
  }
  // Of equals, the first region's, so that an even spread does not look like one server's.
  ServerId leader = run.front()->primary;
  for (const auto& [server, weight] : led) {
    if (weight > led.at(leader)) leader = server;
  }
  return json::Object({{"id", Plain(run.front()->id)},
                       {"regions", Plain(run.size())},
                       {"start", Bound(schema, run.front()->range.start)},
                       {"bytes", Plain(sum.bytes)},
                       {"load", Plain(sum.load)},
                       {"server", Plain(leader)},
                       {"state", NameOf(worst)}});
}

std::string TableJson(const ClusterState& state, const Census::Table& table) {
  const Schema& schema = table.record->schema;
  const std::vector<const RegionRecord*> regions = state.map.RegionsOf(table.record->id);
  return json::Object(
      {{"name", json::Text(schema.name)},
       {"families",
        json::Array(schema.families, [](const Family& f) { return json::Bytes(f.name); })},
       {"enabled", json::Bool(schema.enabled)},
       {"snapshot_of", json::Text(schema.snapshot_of)},
       {"regions", Plain(table.regions)},
       {"bytes", Plain(table.bytes)},
       {"load", Plain(table.load)},
       {"bar", json::Array(InRuns(regions, kSegmentsPerBar),
                           [&](auto run) { return Segment(state, schema, run); })}});
}

std::string ServerJson(const ClusterState& state, const Census::Server& server) {
  const ServerRecord& record = *server.record;
  const Role& role = state.RoleOf(record.id);
  const auto disk = state.disks.find(record.id);
  const bool measured = record.live && disk != state.disks.end();
  const std::string condition = !record.live ? "down" : record.usable() ? "live" : record.trouble;
  return json::Object(
      {{"id", Plain(record.id)},
       {"address", json::Text(record.address)},
       {"well", json::Bool(record.usable())},
       {"state", json::Text(condition + (role.duty == Duty::kServing ? "" : ", draining"))},
       {"rack", json::Text(record.rack)},
       {"label", json::Text(role.label)},
       {"leads", Plain(server.leads)},
       {"holds", Plain(server.holds)},
       {"bytes", Plain(server.bytes)},
       {"load", Plain(server.load)},
       {"room", measured ? Plain(disk->second.room) : "null"}});
}

std::string HotRows(const ClusterState& state) {
  std::vector<std::pair<const ServerUsage::HotRow*, const RegionRecord*>> rows;
  for (const auto& [server, hottest] : state.hot_rows) {
    for (const ServerUsage::HotRow& row : hottest) {
      const RegionRecord* region = state.map.FindRegion(row.region);
      if (region != nullptr && region->primary == server && state.map.members().IsLive(server) &&
          state.TableInUse(*region) != nullptr) {
        rows.emplace_back(&row, region);
      }
    }
  }
  std::ranges::sort(rows, std::greater(),
                    [](const auto& entry) { return entry.first->per_second; });
  return Some(rows, kHotRowsShown, [&](const auto& entry) {
    const auto [row, region] = entry;
    return json::Object({{"table", json::Text(state.TableInUse(*region)->schema.name)},
                         {"row", json::Text(KeyText(row->row))},
                         {"region", Plain(region->id)},
                         {"server", Plain(region->primary)},
                         {"per_second", fmt::format("{:.0f}", row->per_second)},
                         {"advice", json::Text(row->advice)}});
  });
}

// What the region is doing, or "".
std::string WorkOf(const ClusterState& state, const Schema& schema, const RegionRecord& region) {
  if (region.split) return "is splitting at " + ShowStoredKey(schema.hashing, region.split->row);
  if (!region.target.empty()) {
    return fmt::format("is moving to {}, to be led by server {}", NameServers(region.target),
                       region.target.front());
  }
  if (region.merge && region.merge->lower == region.id)
    return fmt::format("is merging with region {}", region.merge->upper);
  std::vector<ServerId> joining = region.joining;
  std::erase_if(joining, [&](ServerId id) { return !state.map.members().IsUsable(id); });
  if (!joining.empty()) return fmt::format("is bringing {} up to date", NameServers(joining));
  return HealthOf(state, schema, region) == RegionHealth::kOpening ? "is opening" : "";
}

std::string WorkUnderWay(const ClusterState& state, const Journal& journal) {
  std::vector<Event> work;
  for (const auto& [id, table] : state.map.tables()) {
    const std::string& name = table.schema.name;
    const std::vector<const RegionRecord*> regions = state.map.RegionsOf(id);
    if (table.state == TableState::kDropped) {
      work.push_back({.table = name, .text = "its replicas are being deleted"});
    } else if (table.state == TableState::kBuilding) {
      work.push_back(
          {.table = name,
           .text = fmt::format("it is being {}, and has {}", table.source ? "linked" : "built",
                               Plural(regions.size(), "region"))});
    } else {
      for (const uint64_t feed : table.schema.snapshot_of.empty() ? UnbuiltFeeds(table.schema)
                                                                  : std::vector<uint64_t>()) {
        const Index* index = FindIndex(table.schema, feed);
        const std::string doing = index != nullptr
                                      ? fmt::format("index '{}' is being built", index->name)
                                      : "it is being resharded";
        work.push_back({.table = name,
                        .text = fmt::format("{}, with {}% of the rows done", doing,
                                            PercentBuilt(state, table, feed))});
      }
      for (const RegionRecord* region : regions) {
        const std::string doing = WorkOf(state, table.schema, *region);
        if (doing.empty()) continue;
        work.push_back({.table = name,
                        .text = fmt::format("region {} {}", region->id, doing),
                        .reason = journal.ReasonFor(region->id)});
      }
    }
  }
  return Some(work, kItemsShown, [](const Event& item) {
    return json::Object({{"table", json::Text(item.table)},
                         {"text", json::Text(item.text)},
                         {"reason", json::Text(item.reason)}});
  });
}

}  // namespace

std::string ViewOverview(const ClusterState& state, const Journal& journal,
                         std::string_view filter) {
  const Census census = Census::Of(state);
  std::vector<const Census::Table*> tables;
  Census::Table all;
  uint64_t table_count = 0;
  for (const Census::Table& table : census.tables) {
    if (table.record->schema.name.find(filter) != std::string::npos) tables.push_back(&table);
    if (IsHidden(table.record->schema.name)) continue;
    all = {.regions = all.regions + table.regions,
           .bytes = all.bytes + table.bytes,
           .load = all.load + table.load};
    ++table_count;
  }
  std::ranges::stable_sort(
      tables, {}, [](const Census::Table* table) { return IsHidden(table->record->schema.name); });
  const Members& members = state.map.members();
  constexpr std::array kModes = {"auto", "propose", "off"};
  const auto problem = [](const Census::Problem& p) {
    return json::Object({{"critical", json::Bool(p.critical)},
                         {"text", json::Text(p.text)},
                         {"advice", json::Text(p.advice)}});
  };
  const auto master = [](const MasterRecord& m) {
    return json::Object({{"id", Plain(m.id)},
                         {"address", json::Text(m.address)},
                         {"active", json::Bool(m.active)}});
  };
  const auto gateway = [](const GatewayRecord& g) {
    return json::Object({{"id", Plain(g.id)}, {"address", json::Text(g.address)}});
  };
  return json::Object(
      {{"problems", Some(census.problems, kItemsShown, problem)},
       {"totals", json::Object({{"tables", Plain(table_count)},
                                {"regions", Plain(all.regions)},
                                {"bytes", Plain(all.bytes)},
                                {"load", Plain(all.load)}})},
       {"masters", json::Array(members.masters, master)},
       {"gateways", json::Array(members.gateways, gateway)},
       {"servers", json::Array(census.servers,
                               [&](const auto& entry) { return ServerJson(state, entry.second); })},
       {"tables", Some(tables, kTablesShown,
                       [&](const Census::Table* table) { return TableJson(state, *table); })},
       {"hot_rows", HotRows(state)},
       {"work", WorkUnderWay(state, journal)},
       {"balancer", json::Text(kModes.at(static_cast<size_t>(state.map.policy().mode)))},
       {"balancing", json::Bool(state.map.policy().balancing)}});
}

std::string ViewTable(const ClusterState& state, const HeatMap& heat, const TableRecord& table,
                      std::string_view from) {
  const Schema& schema = table.schema;
  const HeatMap::Picture picture = heat.Draw(state.map, table);
  const auto numbers = [](const auto& list) {
    return json::Array(list, [](auto number) { return Plain(number); });
  };
  std::vector<RegionRecord> page = state.map.Excerpt(schema.name, {from}, kItemsShown + 1).regions;
  const std::string next = page.size() > kItemsShown ? Plain(page.back().id) : "null";
  page.resize(std::min(page.size(), kItemsShown));
  const auto region_json = [&](const RegionRecord& region) {
    const RegionUsage usage = UsageOf(state, region.id);
    return json::Object({{"id", Plain(region.id)},
                         {"start", Bound(schema, region.range.start)},
                         {"end", Bound(schema, region.range.stop)},
                         {"bytes", Plain(usage.bytes)},
                         {"load", Plain(usage.load)},
                         {"server", Plain(region.primary)},
                         {"replicas", numbers(region.in_sync)},
                         {"state", NameOf(HealthOf(state, schema, region))}});
  };
  return json::Object(
      {{"name", json::Text(schema.name)},
       {"bands", json::Array(picture.starts,
                             [&](const std::string& start) { return Bound(schema, start); })},
       {"times", numbers(picture.times_ms)},
       {"loads", json::Array(picture.loads, numbers)},
       {"regions", json::Array(page, region_json)},
       {"next", next}});
}

std::string ViewPlan(const std::vector<PlannedMove>& moves) {
  return Some(moves, kItemsShown, [](const PlannedMove& move) {
    return json::Object({{"table", json::Text(move.table)},
                         {"region", Plain(move.region)},
                         {"from", Plain(move.from)},
                         {"to", Plain(move.to)},
                         {"bytes", move.copies ? Plain(move.bytes) : "null"},
                         {"reason", json::Text(move.reason)}});
  });
}

std::string ViewEvents(const std::vector<Event>& events) {
  return json::Array(events, [](const Event& event) {
    return json::Object({{"time", Plain(event.time_ms)},
                         {"kind", json::Text(event.kind)},
                         {"table", json::Text(event.table)},
                         {"text", json::Text(event.text)},
                         {"reason", json::Text(event.reason)}});
  });
}

}  // namespace regiondb
