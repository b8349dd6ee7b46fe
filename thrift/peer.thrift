// From one region server to another. regionserver/replication/messages.h lays out the messages.
include "cluster.thrift"
include "directory.thrift"
namespace cpp regiondb.wire

struct PeerReply {
  1: cluster.Status status
  2: binary message
}

service PeerService extends directory.Directory {
  // A log entry can be larger than any request, so a message travels in pieces, one after another
  // on one connection. The reply to the last is the answer.
  PeerReply Exchange(1: binary piece, 2: bool more)
}
