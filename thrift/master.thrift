include "cluster.thrift"
include "directory.thrift"
namespace cpp regiondb.wire

struct FamilySpec {
  1: string name
  2: optional i32 versions
  3: optional i64 ttl_ms
}

// Unset fields stay as they are; in a new table they take the master's defaults.
struct TableChange {
  1: list<FamilySpec> add_families
  2: list<FamilySpec> change_families
  3: list<string> drop_families
  4: optional string policy
  5: optional i64 max_region_size
  6: optional i64 flush_size
  7: optional i32 prefix_length
  8: optional binary delimiter
  9: optional i32 replicas
  10: optional bool enabled
}

// The master waits up to wait_ms for the work to finish, then answers "busy". The caller repeats
// the call with the same id, which never starts the work a second time.
struct AdminCall {
  1: i64 id
  2: string table
  3: i32 wait_ms
}

// Counts changes to the map within one master's term.
struct MapVersion {
  1: i64 term
  2: i64 number
}

struct WatchReply {
  1: cluster.Status status
  2: MapVersion version
  3: bool from_empty  // The changes apply to an empty map.
  4: list<cluster.MapChange> changes
}

// common/replica_report.h explains it.
struct ServerReport {
  1: i64 server
  2: i64 id
  3: i64 base
  4: list<cluster.ReplicaReport> replicas
  5: list<i64> forgotten
  6: string trouble
  7: list<i64> suspects
}

struct RecoverReply {
  1: cluster.Status status
  2: list<string> losses  // For each region that has no in-sync replica left.
}

service MasterService extends directory.Directory {
  cluster.Status CreateTable(1: AdminCall call, 2: TableChange table, 3: list<binary> split_keys)
  cluster.Status AlterTable(1: AdminCall call, 2: TableChange change)
  cluster.Status TruncateTable(1: AdminCall call)
  cluster.Status DropTable(1: AdminCall call, 2: i64 first_id)
  cluster.Status SplitTable(1: AdminCall call, 2: list<binary> rows)
  RecoverReply RecoverTable(1: AdminCall call, 2: bool force)

  // For region servers. WatchMap is also their heartbeat; it waits briefly for a change.
  WatchReply WatchMap(1: i64 server, 2: MapVersion known)
  cluster.Status Report(1: ServerReport report)
}
