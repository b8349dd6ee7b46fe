#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "common/clock.h"
#include "common/security/credentials.h"

struct ssl_st;

namespace regiondb {

// The bytes of one connection, through TLS once that has begun. It does not own the socket, whose
// own timeouts apply. It never raises SIGPIPE. For one thread, but for `waiting_since`.
class Link {
 public:
  explicit Link(int socket) : socket_(socket) {}
  Link(const Link&) = delete;
  ~Link();

  // As the client, of a member with this name. `wait_on` is asked whenever the socket times out.
  // kIncompatible if its certificate is not acceptable.
  Status Connect(const Credentials& own, const std::string& host,
                 const std::function<bool()>& wait_on);
  Status Accept(const Credentials& own);
  bool secure() const { return tls_ != nullptr; }
  Identity PeerIdentity() const;  // By its certificate.

  // Until a deadline, the socket's timeout for reading does not count. After it, all fails.
  void SetDeadline(Deadline deadline) { deadline_ = deadline; }
  // As recv: 0 at the end, or -1 with errno. That is EAGAIN if the socket timed out.
  ssize_t Read(void* out, size_t size) { return Take(out, size, /*peek=*/false); }
  std::optional<uint8_t> Peek();
  bool Write(std::string_view bytes);
  // Why the last of those failed. Call it at once.
  std::string Failure() const;
  // Drops what is still on its way, for a while. Closing sooner could destroy the last reply.
  void Finish(Millis longest);

  int socket() const { return socket_; }
  // While it is blocked: since when it has been the other end's turn, to send or to read.
  std::optional<Clock::time_point> waiting_since() const;

 private:
  enum class Turn { kReading, kWriting };

  Status Begin(const Credentials& own);
  Status ShakeHands(const std::function<bool()>& wait_on);
  ssize_t Take(void* out, size_t size, bool peek);
  void TakeTurn(Turn turn);
  ssize_t Receive(void* out, size_t size, int flags);
  bool Send(std::string_view bytes);
  bool Flush();

  const int socket_;
  ssl_st* tls_ = nullptr;
  std::string unsent_;  // TLS's records gather here, and share a system call.
  int receive_error_ = 0;
  std::string tls_failure_;
  Deadline deadline_ = Deadline::max();
  Turn turn_ = Turn::kReading;
  std::atomic<Clock::time_point> turn_began_ = Clock::now();
  std::atomic<bool> blocked_ = false;
};

// The other end's address, for people.
std::string PeerOf(int socket);

}  // namespace regiondb
