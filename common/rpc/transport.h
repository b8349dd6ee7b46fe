// How bytes become Thrift messages, the same at both ends of a connection.
#pragma once

#include <thrift/protocol/TProtocol.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "regiondb/status.h"

namespace regiondb {

class Link;

inline constexpr int32_t kProtocolVersion = 1;

struct HostPort {
  std::string host;
  int port = 0;

  // "host:port" or "[::1]:port".
  static Result<HostPort> Parse(std::string_view address);
  std::string ToString() const;
};

// A message is past a limit (kInvalidArgument), or there is no room for it now (kBusy).
class MessageRefused : public apache::thrift::TException {
 public:
  explicit MessageRefused(const Status& status)
      : TException(status.message()), code(status.code()) {}
  StatusCode code;
};

// Thrift's binary protocol, with one message in each frame. Memory is taken as bytes arrive, and
// never as a message declares them. Failures are TExceptions. For one thread at a time.
class Channel {
 public:
  struct Rules {
    uint64_t max_frame = 0;
    uint64_t max_elements = UINT64_MAX;  // In all the lists and maps of one message.
    uint64_t kept_buffer = 0;            // A larger one is given back after its message.
    // Asked whenever the socket times out.
    std::function<bool()> wait_on{};
    // If set, asked for room for this much more of a message that is larger than `kept_buffer`.
    std::function<bool(uint64_t bytes)> hold{};
    // If set, told of each frame's size before the rest of it is read or written.
    std::function<void(uint64_t bytes)> on_frame{};
  };

  // The link must outlive it.
  Channel(Link& link, Rules rules);
  ~Channel();

  // For a frame that carries this much, with the fields around it.
  static uint64_t FrameFor(uint64_t payload);

  Rules& rules();
  const std::shared_ptr<apache::thrift::protocol::TProtocol>& protocol() const { return protocol_; }

  // These two are for servers. This waits for a message to begin; false at the end.
  bool Await();
  // In place of the reply.
  void Refuse(const MessageRefused& refusal);
  // What a caller makes of that, or success for any other exception.
  static Status RefusalIn(const apache::thrift::TException& error);

 private:
  class Frames;
  class Protocol;

  std::shared_ptr<Frames> frames_;
  std::shared_ptr<apache::thrift::protocol::TProtocol> protocol_;
};

}  // namespace regiondb
