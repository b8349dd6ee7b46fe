// How bytes become Thrift messages, the same at both ends of a connection.
#pragma once

#include <thrift/protocol/TProtocol.h>
#include <thrift/transport/TTransport.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "regiondb/status.h"

namespace regiondb {

inline constexpr int32_t kProtocolVersion = 1;

struct HostPort {
  std::string host;
  int port = 0;

  // "host:port" or "[::1]:port".
  static Result<HostPort> Parse(std::string_view address);
  std::string ToString() const;
};

// Both refuse a message that carries much more than `max_payload` bytes.
std::shared_ptr<apache::thrift::transport::TTransport> Framed(
    std::shared_ptr<apache::thrift::transport::TTransport> socket, uint64_t max_payload);
std::shared_ptr<apache::thrift::protocol::TProtocol> BinaryProtocol(
    const std::shared_ptr<apache::thrift::transport::TTransport>& framed, uint64_t max_payload);

// Has `framed` call `wait_on` when a read times out, and read again if that returns true.
void OnReadTimeout(apache::thrift::transport::TTransport& framed, std::function<bool()> wait_on);

// The descriptor of a socket, or of the one under what Framed made.
int SocketOf(apache::thrift::transport::TTransport& connection);
// The other end's address, for people.
std::string PeerOf(int socket);

}  // namespace regiondb
