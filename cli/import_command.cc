#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/command.h"
#include "cli/import/loader.h"
#include "cli/import/new_table.h"
#include "cli/interrupts.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "common/schema_rules.h"
#include "common/text.h"

namespace regiondb::cli {
namespace {

constexpr uint64_t kMostHeld = 16 * kMiB;

// Gives `use` each row, until it fails or returns false.
Status ForEachRow(RowSource& source, const std::function<Result<bool>(FileRow& row)>& use) {
  FileRow row;
  for (uint64_t count = 1;; ++count) {
    RETURN_IF_ERROR(CheckInterrupted());
    ASSIGN_OR_RETURN(bool more, source.Next(row));
    if (more) {
      ASSIGN_OR_RETURN(more, use(row));
    }
    if (!more) return {};
    Progress::Count(count, source.input().share_read());
  }
}

// A file is read twice. Of a pipe, only the first rows are seen, and `held` gets them.
Result<FileSurvey> Survey(const Invocation& invocation, RowSource& source,
                          std::vector<FileRow>& held) {
  const std::string& path = invocation.argument(1);
  std::unique_ptr<RowSource> again;
  if (path != "-" && source.input().share_read()) {
    ASSIGN_OR_RETURN(again, OpenRowSource(path, invocation.line()));
  }
  FileSurvey survey;
  Progress::Note("sampling the keys");
  RETURN_IF_ERROR(ForEachRow(again ? *again : source, [&](FileRow& row) {
    survey.Add(row);
    if (!again) held.push_back(row);
    return again || survey.bytes() < kMostHeld;
  }));
  Progress::Note("");
  return survey;
}

Status CreateFor(Invocation& invocation, RowSource& source, std::vector<FileRow>& held) {
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  ASSIGN_OR_RETURN(const FileSurvey survey, Survey(invocation, source, held));
  ASSIGN_OR_RETURN(const ClusterInfo cluster, admin.DescribeCluster());
  ASSIGN_OR_RETURN(TableSpec spec,
                   survey.Design(source.header(), invocation.line(),
                                 std::ranges::count(cluster.servers, true, &ServerInfo::live)));
  spec.name = invocation.table_name();
  RETURN_IF_ERROR(admin.CreateTable(spec));
  std::vector<std::string> families;
  for (const FamilySpec& family : spec.families) families.push_back(Escape(family.name));
  invocation.Report(fmt::format("Created table '{}' with {}, and the {} {}.", spec.name,
                                Plural(spec.split_keys.size() + 1, "region"),
                                families.size() == 1 ? "family" : "families",
                                Join(families, ", ")));
  return {};
}

Status CheckOptions(const Invocation& invocation) {
  const CommandLine& line = invocation.line();
  for (const Option& option : NewTableOptions()) {
    if (line.Has(option.name) && !line.Has("create"))
      return InvalidArgument("--{} needs --create", option.name);
  }
  const std::string& path = invocation.argument(1);
  std::error_code ignored;
  if (line.Has("rejects") &&
      std::filesystem::equivalent(*line.Get("rejects"), path == "-" ? "/dev/stdin" : path,
                                  ignored)) {
    return InvalidArgument("--rejects names the file that is being imported");
  }
  return {};
}

void Report(Invocation& invocation, const Loader::Counts& counts, const std::string& key) {
  if (invocation.json()) {
    PrintLine(json::Object({{"imported", std::to_string(counts.imported)},
                            {"rejected", std::to_string(counts.rejected)},
                            {"repeated", std::to_string(counts.repeated)}}));
  }
  invocation.Report(fmt::format("Imported {}{}; rejected {}.", Plural(counts.imported, "row"),
                                key.empty() ? "" : ", keyed by " + Quote(key), counts.rejected));
  if (counts.repeated > 0) {
    invocation.Report(fmt::format("{} repeated an earlier line's key, so the file gave {}.",
                                  Plural(counts.repeated, "line"),
                                  Plural(counts.imported - counts.repeated, "distinct row")));
  }
  if (counts.rejected > 0) invocation.exit = Exit::kFailed;
}

Status Import(Invocation& invocation) {
  const CommandLine& line = invocation.line();
  const std::string& path = invocation.argument(1);
  RETURN_IF_ERROR(CheckOptions(invocation));
  RowMapper mapper;
  ASSIGN_OR_RETURN(mapper.codec, ValueCodec::Parse(invocation));
  ASSIGN_OR_RETURN(mapper.family, line.Bytes("family"));
  ASSIGN_OR_RETURN(const Admin admin, invocation.admin());
  const Status found = admin.DescribeTable(invocation.table_name()).status();
  const bool create = line.Has("create") && found.code() == StatusCode::kNotFound;
  if (!create) RETURN_IF_ERROR(found);
  if (!create && line.Has("create"))
    Warn(fmt::format("table '{}' exists already, and keeps its settings", invocation.table_name()));

  Progress::Hold(path == "-" && isatty(STDIN_FILENO) != 0);
  ASSIGN_OR_RETURN(const std::unique_ptr<RowSource> source, OpenRowSource(path, line));
  const FileHeader& header = source->header();
  for (const std::string& skipped : header.skipped) Warn(skipped);
  std::vector<FileRow> held;
  if (create) RETURN_IF_ERROR(CreateFor(invocation, *source, held));
  ASSIGN_OR_RETURN(mapper.schema, admin.DescribeTable(invocation.table_name()));
  mapper.hbase_spelling = header.hbase_spelling;
  RETURN_IF_ERROR(CheckWritable(mapper.schema));
  RETURN_IF_ERROR(mapper.CheckHeader(header.names));

  ASSIGN_OR_RETURN(const Table table, invocation.table());
  Loader loader(table, std::move(mapper), path);
  if (const auto rejects = line.Get("rejects"))
    RETURN_IF_ERROR(loader.KeepRejects(*rejects, header));
  if (source->input().share_read()) DeferInterrupts();  // A pipe could keep it waiting.
  Status read;
  for (size_t i = 0; i < held.size() && read.ok(); ++i) read = loader.Add(held[i]);
  held = {};
  if (read.ok()) {
    read = ForEachRow(*source, [&](FileRow& row) -> Result<bool> {
      RETURN_IF_ERROR(loader.Add(row));
      return true;
    });
  }
  const Status finished = loader.Finish();
  RETURN_IF_ERROR((finished.ok() ? read : finished)
                      .WithContext("stopped after " + Plural(loader.counts().imported, "row")));
  Report(invocation, loader.counts(), header.key_name);
  return {};
}

}  // namespace

Command ImportCommand() {
  return {
      .name = "import",
      .arguments = "TABLE FILE",
      .summary = "Load rows from a CSV, TSV or JSON Lines file",
      .options =
          std::vector<Option>{{"family", "NAME", "for the header's names that have none"},
                              {"rejects", "FILE", "copy the bad lines there, below the header"}} +
          RowSourceOptions() +
          std::vector<Option>{
              Int64Option(),
              {"create", "",
               "make the table if it is missing, pre-split from a sample of the file"}} +
          NewTableOptions(),
      .notes =
          "FILE may be - for standard input, and may be gzipped. A header names the columns, and\n"
          "values are stored exactly as written. Of two lines with one key, the later wins. A bad\n"
          "line is reported and skipped, and makes the exit status 1. --columns also takes\n"
          "ImportTsv's names: HBASE_ROW_KEY,HBASE_TS_KEY,family:qualifier.",
      .example = "import users people.csv --key email --create",
      .run = Import};
}

}  // namespace regiondb::cli
