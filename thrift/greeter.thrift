// The first call on every connection. Until it succeeds, no other call is served.
include "cluster.thrift"
namespace cpp regiondb.wire

struct Hello {
  1: i32 protocol_version
  2: string cluster_id   // Empty when the caller does not know it yet.
  3: string server_uuid  // Empty when any process of the cluster will do.
  // 4 is kept for credentials.
}

struct Welcome {
  1: cluster.Status status
  2: string cluster_id
  3: i64 clock_ms
  4: i64 max_row_key_size
  5: i64 max_cell_size
  6: i64 max_request_size
}

service Greeter {
  Welcome Greet(1: Hello hello)
}
