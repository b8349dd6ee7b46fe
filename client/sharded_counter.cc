#include "regiondb/sharded_counter.h"

#include <random>

#include "common/errors.h"
#include "common/ids.h"
#include "common/operations.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

// Stored counters depend on these names.
std::string ShardRow(std::string_view row, size_t shard) {
  constexpr std::string_view kDigits = "0123456789abcdefghijklmnopqrstuvwxyz";
  constexpr size_t kStride = 13;  // Each tag falls in one of the widest gaps between those before.
  if (shard == 0) return std::string(row);
  const size_t lap = shard / kDigits.size();
  return fmt::format("{}{}#{}", kDigits[shard * kStride % kDigits.size()],
                     lap > 0 ? std::to_string(lap) : "", row);
}

}  // namespace

Result<ShardedCounter> ShardedCounter::Of(Table table, std::string_view row,
                                          std::string_view column, int shards) {
  if (shards < 1 || shards > kMaxShards) {
    return InvalidArgument("a counter can have from 1 to {} shards", kMaxShards);
  }
  if (!ColumnName::Parse(column).qualifier) {
    return InvalidArgument("{} is not a column: write family:qualifier", Quote(column));
  }
  std::vector<std::string> rows;
  for (int shard = 0; shard < shards; ++shard) {
    RETURN_IF_ERROR(Limits().CheckRowKey(rows.emplace_back(ShardRow(row, shard))));
  }
  return ShardedCounter(std::move(table), std::move(rows), column);
}

Status ShardedCounter::Add(int64_t amount) const {
  thread_local std::mt19937_64 random(RandomId());
  return table_.Increment(rows_[random() % rows_.size()], column_, amount).status();
}

Result<int64_t> ShardedCounter::Read() const {
  ASSIGN_OR_RETURN(const std::vector<Row> shards, table_.MultiGet(rows_, {.columns = {column_}}));
  int64_t sum = 0;
  int wraps = 0;  // Shards of both signs may overflow on the way to a sum that fits.
  for (const Row& shard : shards) {
    if (!shard.exists()) continue;
    const Result<int64_t> part = DecodeInt64(shard.cells().front().value);
    RETURN_IF_ERROR(part.status().WithContext("row " + Quote(shard.key())));
    if (__builtin_add_overflow(sum, *part, &sum)) wraps += *part > 0 ? 1 : -1;
  }
  if (wraps != 0) return InvalidArgument("the sum of the counter's shards overflows");
  return sum;
}

}  // namespace regiondb
