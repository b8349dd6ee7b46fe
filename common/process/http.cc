#include "common/process/http.h"

#include <glog/logging.h>
#include <httplib.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "common/clock.h"
#include "common/units.h"

namespace regiondb {
namespace {

constexpr size_t kMaxRequestSize = 32 * kKiB;
constexpr Millis kMaxRequestTime{5000};
constexpr Millis kMaxCloseWait{1000};

bool AwaitReadable(int socket, Deadline deadline) {
  pollfd wanted{.fd = socket, .events = POLLIN};
  return Clock::now() < deadline &&
         poll(&wanted, 1, static_cast<int>(Remaining(deadline).count())) > 0;
}

// It bounds a request's size and time, which the library does not.
class RequestStream : public httplib::Stream {
 public:
  explicit RequestStream(int socket) : socket_(socket) {}

  bool is_readable() const override { return true; }
  bool is_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  // Given the real one, the library would drop a request whose descriptor is past select's limit.
  socket_t socket() const override { return 0; }

  ssize_t read(char* out, size_t size) override {
    if (taken_ == filled_) {
      if (filled_ == buffer_.size() || !AwaitReadable(socket_, deadline_)) return -1;
      const ssize_t got = recv(socket_, buffer_.data() + filled_, buffer_.size() - filled_, 0);
      if (got <= 0) return -1;
      filled_ += got;
    }
    size = std::min(size, filled_ - taken_);
    std::copy_n(buffer_.data() + std::exchange(taken_, taken_ + size), size, out);
    return static_cast<ssize_t>(size);
  }
  ssize_t write(const char* bytes, size_t size) override {
    return send(socket_, bytes, size, MSG_NOSIGNAL);
  }

  // Closing with bytes unread would reset the connection, and could cost the reply.
  void Finish() {
    const linger orderly{};
    setsockopt(socket_, SOL_SOCKET, SO_LINGER, &orderly, sizeof orderly);
    shutdown(socket_, SHUT_WR);
    for (const Deadline deadline = After(kMaxCloseWait); AwaitReadable(socket_, deadline);) {
      if (recv(socket_, buffer_.data(), buffer_.size(), 0) <= 0) break;
    }
  }

 private:
  const int socket_;
  const Deadline deadline_ = After(kMaxRequestTime);
  std::array<char, kMaxRequestSize> buffer_{};
  size_t filled_ = 0;
  size_t taken_ = 0;
};

HttpReply Answer(const httplib::Request& request, const HttpHandler& handler) {
  if (request.method == "GET" || request.method == "HEAD") {
    return handler({request.path, {request.params.begin(), request.params.end()}});
  }
  constexpr const char* kWhy = "over HTTP this port takes only GET; Thrift goes over plain TCP";
  LOG_EVERY_T(WARNING, 1) << "refusing a client that speaks HTTP: " << kWhy;
  return {.body = std::string(kWhy) + "\n", .status = 405};
}

class OneRequest : public httplib::Server {
 public:
  explicit OneRequest(const HttpHandler& handler) {
    set_default_headers({{"Allow", "GET, HEAD"},
                         {"Cache-Control", "no-store"},
                         {"Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'"},
                         {"X-Content-Type-Options", "nosniff"}});
    set_pre_routing_handler([&handler](const httplib::Request& request, httplib::Response& out) {
      const HttpReply reply = Answer(request, handler);
      // The library's own ranges and Brotli would let a small request cost a great deal.
      auto& plain = const_cast<httplib::Request&>(request);
      plain.ranges.clear();
      plain.headers.erase("Accept-Encoding");
      out.status = reply.status;
      out.set_content(reply.body, reply.type);
      return HandlerResponse::Handled;
    });
  }

  void Serve(httplib::Stream& stream) {
    bool closed = false;
    process_request(stream, /*close_connection=*/true, closed, nullptr);
  }
};

}  // namespace

bool AnswerIfHttp(int socket, const HttpHandler& handler) {
  char first = 0;
  if (!handler || recv(socket, &first, 1, MSG_PEEK) != 1 || first < 'A' || first > 'Z')
    return false;
  RequestStream stream(socket);
  OneRequest(handler).Serve(stream);
  stream.Finish();
  return true;
}

}  // namespace regiondb
