#include "common/rpc/transport.h"

#include <netdb.h>
#include <sys/socket.h>
#include <thrift/TConfiguration.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <algorithm>
#include <array>
#include <span>

#include "common/errors.h"
#include "common/units.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

namespace transport = apache::thrift::transport;

// Thrift allocates a list at its declared length before reading any of it.
constexpr int32_t kMaxListLength = 500'000;
constexpr uint32_t kKeptBufferSize = 2 * kMiB;
constexpr uint32_t kReadAhead = 4 * kKiB;
// A socket has a message limit of its own, 100 MiB, which it applies to each read.
constexpr uint32_t kMaxRead = 16 * kMiB;

// Room for the fields around the payload.
int32_t MaxMessage(uint64_t max_payload) { return static_cast<int32_t>(max_payload + 4 * kMiB); }

// Thrift counts received bytes against a budget that only a flush refills. A server's input
// transport never flushes, so its connections would die after 100 MiB of requests.
class FramedTransport : public transport::TFramedTransport {
 public:
  using TFramedTransport::TFramedTransport;

  uint32_t readEnd() override {
    const uint32_t size = TFramedTransport::readEnd();
    resetConsumedMessageSize();
    return size;
  }
};

// Reads a small frame together with its length, in one system call instead of two.
class ReadAhead : public transport::TVirtualTransport<ReadAhead> {
 public:
  explicit ReadAhead(std::shared_ptr<TTransport> socket) : socket_(std::move(socket)) {}

  TTransport& socket() const { return *socket_; }
  void OnTimeout(std::function<bool()> wait_on) { wait_on_ = std::move(wait_on); }

  bool isOpen() const override { return socket_->isOpen(); }
  bool peek() override { return !unread_.empty() || socket_->peek(); }
  void close() override { socket_->close(); }
  void flush() override { socket_->flush(); }
  void write(const uint8_t* bytes, uint32_t size) { socket_->write(bytes, size); }

  uint32_t read(uint8_t* out, uint32_t size) {
    if (unread_.empty()) {
      if (size >= kReadAhead) return ReadSocket(out, std::min(size, kMaxRead));
      unread_ = {buffer_.data(), ReadSocket(buffer_.data(), kReadAhead)};
    }
    const size_t taken = std::min<size_t>(size, unread_.size());
    std::copy_n(unread_.data(), taken, out);
    unread_ = unread_.subspan(taken);
    return static_cast<uint32_t>(taken);
  }

 private:
  uint32_t ReadSocket(uint8_t* out, uint32_t size) {
    while (true) {
      try {
        return socket_->read(out, size);
      } catch (const transport::TTransportException& error) {
        const bool timed_out = error.getType() == transport::TTransportException::TIMED_OUT;
        if (!timed_out || !wait_on_ || !wait_on_()) throw;
      }
    }
  }

  std::shared_ptr<TTransport> socket_;
  std::function<bool()> wait_on_;
  std::array<uint8_t, kReadAhead> buffer_{};
  std::span<const uint8_t> unread_;
};

ReadAhead& Under(transport::TTransport& framed) {
  return dynamic_cast<ReadAhead&>(*dynamic_cast<FramedTransport&>(framed).getUnderlyingTransport());
}

}  // namespace

Result<HostPort> HostPort::Parse(std::string_view address) {
  const size_t colon = address.rfind(':');
  if (colon != std::string_view::npos && colon > 0) {
    std::string_view host = address.substr(0, colon);
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
    const Result<int64_t> port = ParseInteger(address.substr(colon + 1), 1, UINT16_MAX);
    if (port.ok()) return HostPort{std::string(host), static_cast<int>(*port)};
  }
  return InvalidArgument("{} is not an address: write HOST:PORT", Quote(address));
}

std::string HostPort::ToString() const {
  if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
  return fmt::format("{}:{}", host, port);
}

std::shared_ptr<transport::TTransport> Framed(std::shared_ptr<transport::TTransport> socket,
                                              uint64_t max_payload) {
  const int32_t limit = MaxMessage(max_payload);
  return std::make_shared<FramedTransport>(
      std::make_shared<ReadAhead>(std::move(socket)), kReadAhead, kKeptBufferSize,
      std::make_shared<apache::thrift::TConfiguration>(limit, limit));
}

std::shared_ptr<apache::thrift::protocol::TProtocol> BinaryProtocol(
    const std::shared_ptr<transport::TTransport>& framed, uint64_t max_payload) {
  return std::make_shared<apache::thrift::protocol::TBinaryProtocolT<transport::TBufferBase>>(
      std::dynamic_pointer_cast<transport::TBufferBase>(framed), MaxMessage(max_payload),
      kMaxListLength, /*strict_read=*/true, /*strict_write=*/true);
}

void OnReadTimeout(transport::TTransport& framed, std::function<bool()> wait_on) {
  Under(framed).OnTimeout(std::move(wait_on));
}

int SocketOf(transport::TTransport& connection) {
  auto* const bare = dynamic_cast<transport::TSocket*>(&connection);
  return bare != nullptr ? bare->getSocketFD() : SocketOf(Under(connection).socket());
}

std::string PeerOf(int socket) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  std::array<char, NI_MAXHOST> host{};
  if (getpeername(socket, generic, &size) != 0 ||
      getnameinfo(generic, size, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST) != 0) {
    return "a client";
  }
  return host.data();
}

}  // namespace regiondb
