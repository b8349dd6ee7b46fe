#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/process/http.h"
#include "common/rpc/transport.h"
#include "common/size_limits.h"
#include "regiondb/status.h"

namespace apache::thrift {
class TProcessor;
namespace server {
class TServer;
}
}  // namespace apache::thrift

namespace regiondb {

// Serves one Thrift service with a thread per connection, to callers that have greeted it. The
// same port answers HTTP.
class RpcServer {
 public:
  struct Options {
    HostPort listen;  // Port 0 takes a free one.
    std::string cluster_id;
    std::string uuid;
    Limits limits;
    int64_t max_connections = 0;
    HttpHandler http{};
  };

  // Returns once it listens. Connection threads share `service`.
  static Result<std::unique_ptr<RpcServer>> Start(
      const Options& options, std::shared_ptr<apache::thrift::TProcessor> service);

  // For another protocol, with no greeting. `converse` has the socket until it returns, which it
  // should do once reading finds the end.
  using Conversation = std::function<void(int socket)>;
  static Result<std::unique_ptr<RpcServer>> StartPlain(const Options& options,
                                                       Conversation converse);

  // Closes the port and waits for the calls under way.
  ~RpcServer();

  int port() const { return port_; }

 private:
  class Events;

  RpcServer() = default;
  // `layers` makes a connection's processor, transport and protocol.
  template <typename Factories>
  Status Listen(const Options& options, const std::shared_ptr<Factories>& layers);

  std::shared_ptr<Events> events_;
  std::shared_ptr<apache::thrift::server::TServer> server_;
  std::thread thread_;
  std::atomic<bool> stopping_ = false;
  int port_ = 0;
};

}  // namespace regiondb
