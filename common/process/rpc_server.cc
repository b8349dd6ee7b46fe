#include "common/process/rpc_server.h"

#include <glog/logging.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/server/TThreadedServer.h>
#include <thrift/transport/TServerSocket.h>
#include <thrift/transport/TSocket.h>

#include <cerrno>
#include <future>

#include "common/clock.h"
#include "common/errors.h"
#include "common/process/audit_log.h"
#include "common/process/greeter.h"

namespace regiondb {
namespace {

namespace thrift = apache::thrift;

constexpr uint8_t kTlsHandshake = 0x16;
constexpr int kSendTimeoutMs = 30'000;
constexpr int kReceiveTimeoutMs = 5000;  // How often a waiting connection looks at its deadline.
constexpr Millis kTimeToOpen{10'000};
constexpr Millis kTimeForAnyMessage{30'000};
constexpr uint64_t kSlowestBytesPerMs = 256;
constexpr Millis kLongestGoodbye{1000};
constexpr uint64_t kMaxGreetingSize = 4 * kKiB;
constexpr uint64_t kMaxElements = 500'000;
constexpr uint64_t kSmallMessage = 64 * kKiB;

void ServeCalls(const RpcServer::Options& options, thrift::TProcessor& service, Link& link,
                Seats::Seat& seat) {
  link.SetDeadline(After(kTimeToOpen));
  Channel channel(link, {.max_frame = kMaxGreetingSize,
                         .max_elements = kMaxElements,
                         .kept_buffer = kSmallMessage,
                         .hold = [&](uint64_t bytes) { return seat.Hold(bytes); }});
  try {
    if (!ServeGreeting(options, link, channel)) return link.Finish(kLongestGoodbye);
    seat.Welcome(Caller::Current().internal);
    Channel::Rules& rules = channel.rules();
    rules.max_frame = Channel::FrameFor(options.limits.request_size);
    rules.wait_on = [] { return true; };
    rules.on_frame = [&](uint64_t bytes) {
      link.SetDeadline(After(kTimeForAnyMessage + Millis(bytes / kSlowestBytesPerMs)));
    };
    do {
      seat.Release();
      link.SetDeadline(Deadline::max());
    } while (!seat.ended() && channel.Await() &&
             service.process(channel.protocol(), channel.protocol(), nullptr));
  } catch (const MessageRefused& refusal) {
    seat.Release();
    channel.Refuse(refusal);
    link.Finish(kLongestGoodbye);
  }
}

int SocketUnder(thrift::protocol::TProtocol& protocol) {
  return dynamic_cast<thrift::transport::TSocket&>(*protocol.getTransport()).getSocketFD();
}

// Thrift's server accepts connections and runs their threads. This takes the bare socket from it.
class SocketTaker : public thrift::TProcessor {
 public:
  explicit SocketTaker(std::function<void(int socket)> serve) : serve_(std::move(serve)) {}

  bool process(std::shared_ptr<thrift::protocol::TProtocol> in,
               std::shared_ptr<thrift::protocol::TProtocol> /*out*/, void* /*context*/) override {
    serve_(SocketUnder(*in));
    return false;
  }

 private:
  const std::function<void(int socket)> serve_;
};

class OnListening : public thrift::server::TServerEventHandler {
 public:
  explicit OnListening(std::function<void()> tell) : tell_(std::move(tell)) {}
  void preServe() override { tell_(); }

 private:
  const std::function<void()> tell_;
};

}  // namespace

RpcServer::RpcServer(const Options& options, Conversation converse)
    : options_(options),
      converse_(std::move(converse)),
      seats_(options.max_connections, options.message_memory) {}

// A client of the gateway may open its connection long before it first speaks.
void RpcServer::Serve(int socket) {
  Link link(socket);
  Seats::Seat seat(seats_, link);
  Caller::Current() = {.socket = socket};
  const auto first_byte = [&] {
    std::optional<uint8_t> byte;
    link.SetDeadline(Deadline::max());
    while (!seat.ended() && (errno = 0, !(byte = link.Peek())) && errno == EAGAIN) {
    }
    return byte;
  };
  std::optional<uint8_t> first = first_byte();
  if (first == kTlsHandshake) {
    if (options_.credentials == nullptr) {
      LOG_EVERY_T(WARNING, 1) << "refusing " << PeerOf(socket)
                              << ": it speaks TLS, and this port does not";
      return;
    }
    link.SetDeadline(After(kTimeToOpen));
    if (const Status status = link.Accept(*options_.credentials); !status.ok()) {
      Audit("connect", "", PermissionDenied("{}", status.message()));
      return link.Finish(kLongestGoodbye);
    }
    Caller::Current().identity = link.PeerIdentity();
    first = first_byte();
  }
  if (!first) return;
  try {
    if (options_.http && IsHttp(*first))
      return AnswerHttp(link, options_.http, /*needs_tls=*/options_.credentials != nullptr);
    converse_(link, seat);
  } catch (const std::exception& error) {
    VLOG(1) << "closing the connection from " << PeerOf(socket) << ": " << error.what();
  }
}

Status RpcServer::Listen() {
  // Thrift would print every dropped connection; failures that matter arrive as exceptions.
  thrift::GlobalOutput.setOutputFunction([](const char*) {});

  const auto socket = std::make_shared<thrift::transport::TServerSocket>(options_.listen.host,
                                                                         options_.listen.port);
  // Thrift can interrupt its connections itself, but only by a poll before every read.
  socket->setInterruptableChildren(false);
  socket->setKeepAlive(true);
  socket->setSendTimeout(kSendTimeoutMs);
  socket->setRecvTimeout(kReceiveTimeoutMs);
  const auto server = std::make_shared<thrift::server::TThreadedServer>(
      std::make_shared<SocketTaker>([this](int accepted) { Serve(accepted); }), socket,
      std::make_shared<thrift::transport::TTransportFactory>(),
      std::make_shared<thrift::protocol::TBinaryProtocolFactory>());
  server->setConcurrentClientLimit(options_.max_connections + static_cast<int64_t>(Seats::kSpare));

  const auto started = std::make_shared<std::promise<Status>>();
  server_ = server;
  server->setServerEventHandler(std::make_shared<OnListening>([started, socket, this] {
    port_ = socket->getPort();
    started->set_value({});
  }));
  std::future<Status> outcome = started->get_future();
  thread_ = std::thread([started, address = options_.listen.ToString(), this] {
    try {
      server_->serve();
    } catch (const thrift::TException& error) {
      if (port_ == 0) {
        started->set_value(IoError("cannot listen on {}: {}", address, error.what()));
        return;
      }
      LOG(ERROR) << error.what();
    }
    // One failed accept ends serve() and closes the port; a deaf process must not linger.
    LOG_IF(FATAL, !stopping_) << "stopped accepting connections on " << address;
  });
  return outcome.get();
}

Result<std::unique_ptr<RpcServer>> RpcServer::Start(const Options& options,
                                                    std::shared_ptr<thrift::TProcessor> service) {
  return StartPlain(options,
                    [options, service = std::move(service)](Link& link, Seats::Seat& seat) {
                      ServeCalls(options, *service, link, seat);
                    });
}

Result<std::unique_ptr<RpcServer>> RpcServer::StartPlain(const Options& options,
                                                         Conversation converse) {
  std::unique_ptr<RpcServer> self(new RpcServer(options, std::move(converse)));
  RETURN_IF_ERROR(self->Listen());
  return self;
}

RpcServer::~RpcServer() {
  stopping_ = true;
  seats_.EndAll();
  if (port_ != 0) server_->stop();
  thread_.join();
}

}  // namespace regiondb
