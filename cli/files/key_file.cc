#include "cli/files/key_file.h"

#include <functional>
#include <random>
#include <set>

#include "cli/files/row_source.h"
#include "common/errors.h"
#include "common/size_limits.h"
#include "common/text.h"
#include "regiondb/bytes.h"

namespace regiondb::cli {
namespace {

using KeyVisitor = std::function<Status(std::string key)>;

constexpr size_t kMaxSampleKeys = 1'000'000;

Result<std::string> ParseKeyLine(const std::string& line) {
  if (!IsUtf8(line)) return InvalidArgument("{}", kNotUtf8);
  if (Trim(line) != line) {
    return InvalidArgument(
        R"({} starts or ends with white space; remove it, or write a space as \x20)", Quote(line));
  }
  ASSIGN_OR_RETURN(std::string key, Unescape(line));
  RETURN_IF_ERROR(Limits().CheckRowKey(key));
  return key;
}

Status ForEachKeyLine(const std::string& path, const std::string& encoding,
                      const KeyVisitor& visit) {
  ASSIGN_OR_RETURN(TextInput input, TextInput::Open(path, encoding));
  std::string line;
  for (uint64_t number = 1; input.ReadLine(line, 4 * kMaxRowKeySize); ++number) {
    if (Trim(line).empty()) continue;
    Result<std::string> key = ParseKeyLine(line);
    const Status status = key.ok() ? visit(std::move(*key)) : key.status();
    if (!status.ok()) return status.WithContext(fmt::format("{}: line {}", input.name(), number));
  }
  return input.status();
}

Status ForEachRowKey(const std::string& path, const CommandLine& line, const KeyVisitor& visit) {
  ASSIGN_OR_RETURN(const std::unique_ptr<RowSource> source, OpenRowSource(path, line));
  for (FileRow row;;) {
    ASSIGN_OR_RETURN(const bool more, source->Next(row));
    if (!more) return {};
    if (row.fault.empty() && !row.key.empty()) RETURN_IF_ERROR(visit(row.key));
  }
}

}  // namespace

Result<std::vector<std::string>> ReadSplitKeyFile(const std::string& path,
                                                  const std::string& encoding) {
  std::set<std::string> keys;
  RETURN_IF_ERROR(ForEachKeyLine(path, encoding, [&](std::string key) {
    keys.insert(std::move(key));
    if (std::ssize(keys) < kMaxRegionsPerCreate) return Status();
    return InvalidArgument("it has more keys than limits.regions_per_create allows");
  }));
  if (keys.empty()) return InvalidArgument("{} has no keys", path);
  return std::vector<std::string>(keys.begin(), keys.end());
}

Result<std::vector<std::string>> ReadKeySample(const std::string& path, const CommandLine& line) {
  std::vector<std::string> sample;
  uint64_t seen = 0;
  // Never seeded: a dry run and the real one must draw the same keys.
  std::mt19937_64 random;
  const KeyVisitor draw = [&](std::string key) {
    const uint64_t slot = ++seen <= kMaxSampleKeys ? seen - 1 : random() % seen;
    if (slot == sample.size() && slot < kMaxSampleKeys) sample.emplace_back();
    if (slot < sample.size()) sample[slot] = std::move(key);
    return Status();
  };
  ASSIGN_OR_RETURN(const std::optional<FileFormat> format, NamedFormat(line, path));
  RETURN_IF_ERROR(format || line.Has("key")
                      ? ForEachRowKey(path, line, draw)
                      : ForEachKeyLine(path, line.Get("encoding").value_or(""), draw));
  if (sample.empty()) return InvalidArgument("{} has no keys", path);
  return sample;
}

}  // namespace regiondb::cli
