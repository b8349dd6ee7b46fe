#include "regionserver/replication/replica_state.h"

#include "common/errors.h"
#include "common/rpc/convert.h"
#include "wire/stored_types.h"

namespace regiondb {

std::optional<ReplicaState> ReplicaState::Daughter(RegionId id) const {
  if (!seal || (id != seal->split.lower && id != seal->split.upper)) return std::nullopt;
  ReplicaState daughter{id, table, range, rules};
  (id == seal->split.lower ? daughter.range.stop : daughter.range.start) = seal->split.row;
  return daughter;
}

std::string ReplicaState::Encode() const {
  wire::StoredReplica stored;
  stored.region = ToWire(region);
  stored.table = ToWire(table);
  stored.start = range.start;
  stored.stop = range.stop;
  stored.schema = ToWire(rules.schema);
  for (const PastLimit& past : rules.past_limits) {
    wire::StoredPastLimit& limit = stored.past_limits.emplace_back();
    limit.family = past.family;
    limit.until_version = static_cast<int64_t>(past.until_version);
    limit.versions = past.versions;
    limit.expired_before = past.expired_before;
  }
  if (seal) {
    stored.__set_seal(ToWire(seal->split));
    stored.seal_epoch = ToWire(seal->position.epoch);
    stored.seal_index = ToWire(seal->position.index);
  }
  return EncodeStored(stored);
}

Result<ReplicaState> ReplicaState::Decode(std::string_view bytes) {
  wire::StoredReplica stored;
  RETURN_IF_ERROR(DecodeStored(bytes, "the replica's state", stored));
  ReplicaState state{.region = RegionId(stored.region),
                     .table = TableId(stored.table),
                     .range = {stored.start, stored.stop},
                     .rules = {FromWire(stored.schema)}};
  for (const wire::StoredPastLimit& limit : stored.past_limits) {
    state.rules.past_limits.push_back({limit.family, static_cast<uint64_t>(limit.until_version),
                                       limit.versions, limit.expired_before});
  }
  if (stored.__isset.seal) {
    state.seal = {FromWire(stored.seal), {Epoch(stored.seal_epoch), LogIndex(stored.seal_index)}};
  }
  return state;
}

std::string EncodeApplied(LogPosition position) {
  std::string bytes;
  PutVarint(bytes, position.epoch.value());
  PutVarint(bytes, position.index.value());
  return bytes;
}

Result<LogPosition> DecodeApplied(std::string_view bytes) {
  Decoder in(bytes);
  const LogPosition position{Epoch(in.Varint()), LogIndex(in.Varint())};
  if (!in.ok()) return Corruption("the replica's applied index is damaged");
  return position;
}

}  // namespace regiondb
