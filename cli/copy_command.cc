#include "cli/command.h"
#include "cli/copy/bookmark.h"
#include "cli/copy/transfer.h"
#include "cli/output.h"
#include "cli/row_options.h"
#include "common/files.h"
#include "common/hashing.h"
#include "common/schema_rules.h"
#include "common/text.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

// The time for catching up is this much before the copy began, in case the clocks differ.
constexpr int64_t kClockMarginMs = 60'000;
constexpr size_t kListedDifferences = 1000;

struct Job {
  std::unique_ptr<Side> source;
  std::unique_ptr<Side> target;
  KeyRange rows;
  int64_t since = 0;
  std::string identity;
};

Result<Job> ParseJob(Invocation& invocation) {
  const CommandLine& line = invocation.line();
  const bool inwards = line.Has("from-hbase");
  if (inwards == line.Has("to-hbase"))
    return InvalidArgument("give either --from-hbase or --to-hbase");
  ASSIGN_OR_RETURN(const std::string table, CanonicalTableName(invocation.table_name()));
  ASSIGN_OR_RETURN(const std::string remote,
                   CanonicalTableName(line.Get("hbase-table").value_or(table)));
  ASSIGN_OR_RETURN(const auto address,
                   line.Read<HostPort>(inwards ? "from-hbase" : "to-hbase", HostPort::Parse));
  ASSIGN_OR_RETURN(const auto timeout, line.Read<Millis>("timeout", ParseDuration));
  ASSIGN_OR_RETURN(const auto since, line.Read<int64_t>("since", [](std::string_view text) {
    return ParseMoment(text, WallClockMs());
  }));
  Job job{.since = since.value_or(0)};
  ASSIGN_OR_RETURN(job.rows, ParseBounds(invocation));

  HBaseAddress server{*address, line.Has("framed"), line.Has("compact")};
  server.timeout = timeout.value_or(server.timeout);
  ASSIGN_OR_RETURN(const Client client, invocation.Connect());
  job.source = HBaseSide(server, remote);
  job.target = LocalSide(client, table);
  if (!inwards) std::swap(job.source, job.target);
  job.identity = fmt::format("cluster {}: {} to {}, from '{}' to '{}', since '{}'",
                             client.cluster_id(), job.source->name(), job.target->name(),
                             job.rows.start, job.rows.stop, line.Get("since").value_or(""));
  return job;
}

Result<Shape> DescribeExisting(Side& side) {
  ASSIGN_OR_RETURN(std::optional<Shape> shape, side.Describe());
  if (!shape) return NotFound("there is no {}", side.name());
  return *std::move(shape);
}

Status Verify(Invocation& invocation, const Job& job) {
  RETURN_IF_ERROR(DescribeExisting(*job.source).status());
  RETURN_IF_ERROR(DescribeExisting(*job.target).status());
  ASSIGN_OR_RETURN(const Side::Reader source, job.source->Read(job.rows, job.since));
  ASSIGN_OR_RETURN(const Side::Reader target, job.target->Read(job.rows, job.since));
  uint64_t different = 0;
  std::vector<std::string> listed;
  const auto note = [&](const std::string& row, const std::string& how) {
    if (++different <= kListedDifferences) {
      listed.push_back(json::Object({{"row", json::Bytes(row)}, {"how", json::Text(how)}}));
    }
    invocation.Report(fmt::format("{}: {}", Escape(row), how));
  };
  ASSIGN_OR_RETURN(const CopyCounts counts, CompareCells(source, target, note));
  if (invocation.json()) {
    PrintLine(json::Object({{"rows", std::to_string(counts.rows)},
                            {"cells", std::to_string(counts.cells)},
                            {"different", std::to_string(different)},
                            {"differences", json::Array(listed)}}));
  }
  invocation.Report(fmt::format(
      "Compared {} and {}: {}.", Plural(counts.rows, "row"), Plural(counts.cells, "cell"),
      different == 0 ? "they are the same"
                     : "there are differences in " + Plural(different, "row")));
  if (different > 0) invocation.exit = Exit::kFailed;
  return {};
}

Status PrepareTarget(const Job& job) {
  ASSIGN_OR_RETURN(const Shape source, DescribeExisting(*job.source));
  ASSIGN_OR_RETURN(const std::optional<Shape> target, job.target->Describe());
  if (target)
    return CheckCanHold(source, *target).WithContext("cannot copy into " + job.target->name());
  if (job.since > 0)
    return NotFound("there is no {} to catch up; copy it without --since first",
                    job.target->name());
  if (source.unmatched.ok()) return job.target->Create(source);
  return InvalidArgument("{}; to copy it all the same, create {} first", source.unmatched.message(),
                         job.target->name());
}

std::string BookmarkPath(const CommandLine& line, const Job& job) {
  return line.Get("bookmark")
      .value_or(fmt::format("{}/copy-{:016x}.json", StateFolder(), StableHash(job.identity)));
}

// The target may have been emptied or made anew since, so the bookmark's row must be there.
Result<std::optional<Bookmark>> FindBookmark(const std::string& path, const Job& job) {
  ASSIGN_OR_RETURN(std::optional<Bookmark> bookmark, Bookmark::Load(path, job.identity));
  if (!bookmark) return bookmark;
  ASSIGN_OR_RETURN(const Side::Reader reader,
                   job.target->Read(KeyRange::Only(bookmark->row), bookmark->since));
  ASSIGN_OR_RETURN(const Parts parts, reader());
  return parts.empty() ? std::nullopt : bookmark;
}

Status Copy(Invocation& invocation) {
  ASSIGN_OR_RETURN(const Job job, ParseJob(invocation));
  if (invocation.line().Has("verify")) return Verify(invocation, job);
  RETURN_IF_ERROR(PrepareTarget(job));

  const std::string path = BookmarkPath(invocation.line(), job);
  ASSIGN_OR_RETURN(const std::optional<Bookmark> earlier, invocation.line().Has("restart")
                                                              ? std::optional<Bookmark>()
                                                              : FindBookmark(path, job));
  Bookmark bookmark =
      earlier.value_or(Bookmark{job.identity, WallClockMs(), job.since, job.rows.start});
  if (earlier) Warn(fmt::format("going on from row {}, as {} says", Quote(bookmark.row), path));
  ASSIGN_OR_RETURN(const Side::Reader source,
                   job.source->Read({bookmark.row, job.rows.stop}, bookmark.since));
  const Result<CopyCounts> counts = CopyCells(source, *job.target, [&](const std::string& row) {
    bookmark.row = row;
    return bookmark.Save(path);
  });
  if (!counts.ok()) {
    return {counts.status().code(),
            counts.status().message() + "; once that is mended, the same command goes on"};
  }
  if (std::remove(path.c_str()) != 0 && errno != ENOENT) return SystemError("remove", path);

  const int64_t catch_up = bookmark.began_ms - kClockMarginMs;
  if (invocation.json()) {
    PrintLine(json::Object({{"rows", std::to_string(counts->rows)},
                            {"cells", std::to_string(counts->cells)},
                            {"resumed", json::Bool(earlier.has_value())},
                            {"since", std::to_string(catch_up)}}));
  }
  invocation.Report(fmt::format("Copied {} and {} to {}. To catch up, run it again with --since {}",
                                Plural(counts->rows, "row"), Plural(counts->cells, "cell"),
                                job.target->name(), catch_up));
  return {};
}

}  // namespace

Command CopyCommand() {
  return {
      .name = "copy",
      .arguments = "TABLE",
      .summary = "Copy a table from or to HBase, or compare the two",
      .options =
          std::vector<Option>{
              {"from-hbase", "HOST:PORT", "HBase's Thrift 2 server, to read from"},
              {"to-hbase", "HOST:PORT", "or to write to"},
              {"hbase-table", "NAME", "the table's name there, if it differs"},
              {"framed", "", "that server uses the framed transport"},
              {"compact", "", "that server uses the compact protocol"},
              {"since", "TIME",
               "only cells this new: ms since 1970, 2026-01-31T09:00Z, or 2h ago as 2h"},
              {"verify", "", "copy nothing; list the rows that differ, and exit with 1 if any do"},
              {"bookmark", "FILE",
               "where it notes its progress (default: in ~/.local/state/regiondb)"},
              {"restart", "", "start from the first row, even if an earlier run was cut short"}} +
          BoundOptions(),
      .notes =
          "It creates a missing target with the same families and boundaries, and copies every\n"
          "version with its timestamp. It never deletes. If it is cut short, run it again.",
      .example = "copy users_copy --from-hbase 127.0.0.1:7501 --hbase-table users",
      .run = Copy};
}

}  // namespace regiondb::cli
