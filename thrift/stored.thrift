// Records that are stored but never sent. A field's number and meaning never change.
include "cluster.thrift"
namespace cpp regiondb.wire

struct StoredCluster {
  1: string id
}

// The highest ids given out so far.
struct StoredIds {
  1: i64 table
  2: i64 region
}

struct StoredPastLimit {
  1: string family
  2: i64 until_version
  3: i32 versions
  4: i64 expired_before
  5: binary start
  6: binary stop
}

// regionserver/replication/replica_state.h explains these.
struct StoredReplica {
  1: i64 region
  2: i64 table
  3: binary start
  4: binary stop
  5: cluster.Schema schema
  6: list<StoredPastLimit> past_limits
  7: optional cluster.SplitIntent seal
  8: i64 seal_epoch
  9: i64 seal_index
  10: bool sealed_for_merge
}
