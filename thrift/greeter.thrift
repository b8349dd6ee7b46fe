// The first call on every connection. Until it succeeds, no other call is served.
include "cluster.thrift"
namespace cpp regiondb.wire

// common/security/access.h explains it.
struct Identity {
  1: i32 kind
  2: string name
  3: binary proof
}

struct Hello {
  1: i32 protocol_version
  2: string cluster_id   // Empty when the caller does not know it yet.
  3: string server_uuid  // Empty when any process of the cluster will do.
  4: binary token        // "NAME:SECRET", from a caller that has no certificate.
  5: Identity acts_for   // Only a member may name one.
  6: bool internal       // A master or a region server. In a secure cluster, only a member may say so.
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
