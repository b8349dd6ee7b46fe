#include "common/feeds.h"

#include <algorithm>

#include "common/schema_rules.h"

namespace regiondb {

std::string FedTableName(TableId owner, const Schema& schema, uint64_t feed) {
  return fmt::format("@{}.{}.{}", feed == schema.reshard_id ? "reshard" : "index", owner, feed);
}

const Index* FindIndex(const Schema& schema, uint64_t id) {
  const auto found = std::ranges::find(schema.indexes, id, &Index::id);
  return found == schema.indexes.end() ? nullptr : &*found;
}

std::vector<uint64_t> ShippedFeeds(const Schema& schema) {
  std::vector<uint64_t> feeds;
  for (const Index& index : schema.indexes) {
    if (index.global) feeds.push_back(index.id);
  }
  if (schema.reshard_id != 0) feeds.push_back(schema.reshard_id);
  return feeds;
}

std::vector<uint64_t> UnbuiltFeeds(const Schema& schema) {
  std::vector<uint64_t> feeds;
  for (const Index& index : schema.indexes) {
    if (!index.ready) feeds.push_back(index.id);
  }
  if (schema.reshard_id != 0) feeds.push_back(schema.reshard_id);
  return feeds;
}

bool HasOutbox(const Schema& schema) {
  return schema.reshard_id != 0 || std::ranges::any_of(schema.indexes, &Index::global);
}

Status CheckNotStopped(const Schema& schema) {
  return schema.truncating ? CheckEnabled(schema) : Status();
}

}  // namespace regiondb
