#include "gateway/connection/client_socket.h"

#include <sys/socket.h>

#include <array>
#include <utility>

#include "common/units.h"

namespace regiondb::gateway {
namespace {

using apache::thrift::transport::TTransportException;

constexpr size_t kBufferSize = 16 * kKiB;
constexpr Millis kLingerSilence{1000};
constexpr Millis kMaxLinger{10'000};

void SetReadTimeout(int socket, Millis timeout) {
  const timeval time{timeout.count() / 1000, timeout.count() % 1000 * 1000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &time, sizeof time);
}

}  // namespace

ClientSocket::ClientSocket(int socket, Millis stall_timeout)
    : socket_(socket), buffer_(kBufferSize, '\0') {
  SetReadTimeout(socket_, stall_timeout);
}

ssize_t ClientSocket::Receive() {
  ssize_t size = 0;
  do {
    size = recv(socket_, buffer_.data() + end_, buffer_.size() - end_, 0);
  } while (size < 0 && errno == EINTR);
  end_ += std::max<ssize_t>(size, 0);
  return size;
}

bool ClientSocket::AwaitMessage() {
  left_ = UINT64_MAX;
  if (next_ < end_) return true;
  next_ = end_ = 0;
  if (buffer_.size() > kBufferSize) std::string(kBufferSize, '\0').swap(buffer_);
  while (true) {
    const ssize_t size = Receive();
    if (size >= 0 || errno != EAGAIN) return size > 0;
  }
}

void ClientSocket::Fill(size_t size) {
  if (size > left_) throw TTransportException("the message is longer than its frame");
  std::memmove(buffer_.data(), buffer_.data() + next_, end_ - next_);
  end_ -= std::exchange(next_, 0);
  if (buffer_.size() < size) buffer_.resize(size);
  while (end_ < size) {
    const ssize_t received = Receive();
    if (received > 0) continue;
    throw TTransportException(received < 0 && errno == EAGAIN
                                  ? "the client fell silent in the middle of a message"
                                  : "the client left in the middle of a message");
  }
}

void ClientSocket::Send(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) throw TTransportException("the client does not take its reply");
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

void ClientSocket::Linger() {
  shutdown(socket_, SHUT_WR);
  SetReadTimeout(socket_, kLingerSilence);
  const Deadline deadline = After(kMaxLinger);
  do {
    next_ = end_ = 0;
  } while (Receive() > 0 && Clock::now() < deadline);
}

}  // namespace regiondb::gateway
