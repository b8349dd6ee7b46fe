#include "common/process/rpc_server.h"

#include <glog/logging.h>
#include <sys/socket.h>
#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/server/TThreadedServer.h>
#include <thrift/transport/TServerSocket.h>

#include <functional>
#include <future>
#include <map>
#include <mutex>

#include "common/clock.h"
#include "common/errors.h"
#include "common/process/monitor.h"
#include "common/rpc/convert.h"
#include "wire/Greeter.h"

namespace regiondb {
namespace {

using apache::thrift::TProcessor;
using apache::thrift::protocol::TProtocol;
using apache::thrift::transport::TServerSocket;
using apache::thrift::transport::TTransport;

// A caller that stops reading its reply loses the connection after this long.
constexpr int kSendTimeoutMs = 30'000;

class GreeterHandler : public wire::GreeterIf {
 public:
  explicit GreeterHandler(const RpcServer::Options& options) : options_(options) {}

  void Greet(wire::Welcome& welcome, const wire::Hello& hello) override {
    const Status status = Check(hello);
    greeted_ = status.ok();
    welcome.status = ToWire(status);
    welcome.cluster_id = options_.cluster_id;
    welcome.clock_ms = WallClockMs();
    welcome.max_row_key_size = static_cast<int64_t>(options_.limits.row_key_size);
    welcome.max_cell_size = static_cast<int64_t>(options_.limits.cell_size);
    welcome.max_request_size = static_cast<int64_t>(options_.limits.request_size);
  }

  bool greeted() const { return greeted_; }

 private:
  Status Check(const wire::Hello& hello) const {
    if (hello.protocol_version != kProtocolVersion) {
      return Incompatible("it speaks protocol {}, and the caller speaks {}", kProtocolVersion,
                          hello.protocol_version);
    }
    if (!hello.cluster_id.empty() && hello.cluster_id != options_.cluster_id) {
      return Incompatible("it belongs to another cluster, {}", options_.cluster_id);
    }
    if (!hello.server_uuid.empty() && hello.server_uuid != options_.uuid) {
      return Unavailable("a server with another data folder has taken this address");
    }
    return {};
  }

  const RpcServer::Options& options_;
  bool greeted_ = false;
};

// One connection: its first call goes to the greeter, and the rest to the service.
class Session : public TProcessor {
 public:
  Session(const RpcServer::Options& options, const std::atomic<bool>& stopping, TProcessor& service)
      : http_(options.http),
        handler_(std::make_shared<GreeterHandler>(options)),
        greeter_(handler_),
        stopping_(stopping),
        service_(service) {}

  bool process(std::shared_ptr<TProtocol> in, std::shared_ptr<TProtocol> out,
               void* context) override {
    if (stopping_) return false;  // A busy caller would never let the socket run dry.
    if (handler_->greeted()) return service_.process(std::move(in), std::move(out), context);
    if (AnswerIfHttp(SocketOf(*in->getTransport()), http_)) return false;
    return greeter_.process(std::move(in), std::move(out), context) && handler_->greeted();
  }

 private:
  const HttpHandler& http_;
  std::shared_ptr<GreeterHandler> handler_;
  wire::GreeterProcessor greeter_;
  const std::atomic<bool>& stopping_;
  TProcessor& service_;
};

// Thrift asks a separate factory for each layer of a connection.
class Layers : public apache::thrift::TProcessorFactory,
               public apache::thrift::transport::TTransportFactory,
               public apache::thrift::protocol::TProtocolFactory {
 public:
  Layers(RpcServer::Options options, const std::atomic<bool>& stopping,
         std::shared_ptr<TProcessor> service)
      : options_(std::move(options)), stopping_(stopping), service_(std::move(service)) {}

  std::shared_ptr<TProcessor> getProcessor(const apache::thrift::TConnectionInfo&) override {
    return std::make_shared<Session>(options_, stopping_, *service_);
  }
  std::shared_ptr<TTransport> getTransport(std::shared_ptr<TTransport> socket) override {
    return Framed(std::move(socket), options_.limits.request_size);
  }
  std::shared_ptr<TProtocol> getProtocol(std::shared_ptr<TTransport> framed) override {
    return BinaryProtocol(framed, options_.limits.request_size);
  }

 private:
  const RpcServer::Options options_;
  const std::atomic<bool>& stopping_;
  const std::shared_ptr<TProcessor> service_;
};

// Leaves the bare socket to one function.
class PlainLayers : public apache::thrift::TSingletonProcessorFactory,
                    public apache::thrift::transport::TTransportFactory,
                    public apache::thrift::protocol::TBinaryProtocolFactory {
 public:
  explicit PlainLayers(RpcServer::Conversation converse)
      : TSingletonProcessorFactory(std::make_shared<Processor>(std::move(converse))) {}

 private:
  struct Processor : TProcessor {
    explicit Processor(RpcServer::Conversation function) : converse(std::move(function)) {}
    bool process(std::shared_ptr<TProtocol> in, std::shared_ptr<TProtocol> /*out*/,
                 void* /*context*/) override {
      converse(SocketOf(*in->getTransport()));
      return false;
    }
    RpcServer::Conversation converse;
  };
};

}  // namespace

// Thrift can interrupt its connections itself, but only by a poll before every read.
class RpcServer::Events : public apache::thrift::server::TServerEventHandler {
 public:
  Events(int64_t max_connections, std::function<void()> on_listening)
      : max_connections_(max_connections), on_listening_(std::move(on_listening)) {}

  void preServe() override { on_listening_(); }

  // Thrift calls these two on the connection's own thread, before it closes the socket.
  void* createContext(std::shared_ptr<TProtocol> in, std::shared_ptr<TProtocol> /*out*/) override {
    const std::lock_guard lock(mutex_);
    const int socket = sockets_[in.get()] = SocketOf(*in->getTransport());
    Monitor::SetConnection(socket);
    if (ended_) shutdown(socket, SHUT_RD);
    if (std::ssize(sockets_) == max_connections_) {
      LOG_EVERY_N(WARNING, 100)
          << "network.max_connections is reached, so new connections must wait";
    }
    return nullptr;
  }
  void deleteContext(void* /*context*/, std::shared_ptr<TProtocol> in,
                     std::shared_ptr<TProtocol> /*out*/) override {
    const std::lock_guard lock(mutex_);
    sockets_.erase(in.get());
  }

  // A call under way still gets its reply.
  void EndConnections() {
    const std::lock_guard lock(mutex_);
    ended_ = true;
    for (const auto& [protocol, socket] : sockets_) shutdown(socket, SHUT_RD);
  }

 private:
  const int64_t max_connections_;
  const std::function<void()> on_listening_;
  std::mutex mutex_;
  std::map<const TProtocol*, int> sockets_;
  bool ended_ = false;
};

template <typename Factories>
Status RpcServer::Listen(const Options& options, const std::shared_ptr<Factories>& layers) {
  // Thrift would print every dropped connection; failures that matter arrive as exceptions.
  apache::thrift::GlobalOutput.setOutputFunction([](const char*) {});

  const auto socket = std::make_shared<TServerSocket>(options.listen.host, options.listen.port);
  socket->setInterruptableChildren(false);
  socket->setKeepAlive(true);
  socket->setSendTimeout(kSendTimeoutMs);
  const auto server = std::make_shared<apache::thrift::server::TThreadedServer>(
      std::static_pointer_cast<apache::thrift::TProcessorFactory>(layers), socket, layers, layers);
  server->setConcurrentClientLimit(options.max_connections);

  const auto started = std::make_shared<std::promise<Status>>();
  server_ = server;
  events_ = std::make_shared<Events>(options.max_connections, [started, socket, this] {
    port_ = socket->getPort();
    started->set_value({});
  });
  server->setServerEventHandler(events_);
  std::future<Status> outcome = started->get_future();
  thread_ = std::thread([started, address = options.listen.ToString(), this] {
    try {
      server_->serve();
    } catch (const apache::thrift::TException& error) {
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
                                                    std::shared_ptr<TProcessor> service) {
  std::unique_ptr<RpcServer> self(new RpcServer);
  RETURN_IF_ERROR(self->Listen(
      options, std::make_shared<Layers>(options, self->stopping_, std::move(service))));
  return self;
}

Result<std::unique_ptr<RpcServer>> RpcServer::StartPlain(const Options& options,
                                                         Conversation converse) {
  std::unique_ptr<RpcServer> self(new RpcServer);
  RETURN_IF_ERROR(
      self->Listen(options, std::make_shared<PlainLayers>(
                                [http = options.http, converse = std::move(converse)](int socket) {
                                  if (!AnswerIfHttp(socket, http)) converse(socket);
                                })));
  return self;
}

RpcServer::~RpcServer() {
  stopping_ = true;
  events_->EndConnections();
  if (port_ != 0) server_->stop();
  thread_.join();
}

}  // namespace regiondb
