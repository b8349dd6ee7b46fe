#pragma once

#include <vector>

#include "gateway/connection/client_socket.h"

namespace regiondb::gateway {

// Collects one reply after another. Without frames, a long one leaves as it is written, so that the
// client decodes it meanwhile. A frame must wait for its length.
class ReplyWriter : public apache::thrift::transport::TVirtualTransport<ReplyWriter> {
 public:
  ReplyWriter(const ClientSocket& socket, bool framed);

  void write(const uint8_t* bytes, uint32_t size) {
    if (size > buffer_.size() - used_) MakeRoom(size);
    std::memcpy(buffer_.data() + used_, bytes, size);
    used_ += size;
  }

  // Sends the rest of the reply.
  void Finish();

 private:
  void MakeRoom(size_t size);
  void Send();

  const ClientSocket& socket_;
  const size_t header_size_;
  std::vector<char> buffer_;
  size_t used_;
};

}  // namespace regiondb::gateway
