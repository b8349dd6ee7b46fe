#include "cli/copy/hbase_connection.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include <thread>

#include "common/errors.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

namespace protocol = apache::thrift::protocol;
namespace transport = apache::thrift::transport;

constexpr int32_t kMaxReply = 1024 * kMiB;
constexpr int32_t kMaxListLength = 1'000'000;
constexpr Millis kRetryInterval{250};

// HBase's messages may go on with a stack trace.
std::string FirstLine(std::string_view message) {
  return Escape(message.substr(0, message.find('\n')));
}

}  // namespace

HBaseConnection::HBaseConnection(HBaseAddress server) : server_(std::move(server)) {
  apache::thrift::GlobalOutput.setOutputFunction([](const char*) {});
}

Status HBaseConnection::Connect() {
  const auto limits = std::make_shared<apache::thrift::TConfiguration>(kMaxReply, kMaxReply);
  const auto socket =
      std::make_shared<transport::TSocket>(server_.address.host, server_.address.port, limits);
  const auto timeout_ms = static_cast<int>(std::min<int64_t>(server_.timeout.count(), INT32_MAX));
  socket->setConnTimeout(timeout_ms);
  socket->setRecvTimeout(timeout_ms);
  socket->setSendTimeout(timeout_ms);
  std::shared_ptr<transport::TTransport> bytes;
  if (server_.framed) {
    bytes = std::make_shared<transport::TFramedTransport>(socket, limits);
  } else {
    bytes = std::make_shared<transport::TBufferedTransport>(socket, 64 * kKiB, limits);
  }
  std::shared_ptr<protocol::TProtocol> messages;
  if (server_.compact) {
    messages = std::make_shared<protocol::TCompactProtocol>(bytes, kMaxReply, kMaxListLength);
  } else {
    messages =
        std::make_shared<protocol::TBinaryProtocol>(bytes, kMaxReply, kMaxListLength, true, true);
  }
  bytes->open();

  auto stub = std::make_unique<Stub>(messages);
  try {
    if (stub->getThriftServerType() != hbase2::TThriftServerType::TWO) {
      return InvalidArgument("{} serves Thrift 1, and a copy needs Thrift 2", address());
    }
  } catch (const apache::thrift::TApplicationException&) {
    // Older servers lack the method.
  } catch (const apache::thrift::TException& error) {
    if (reached_) throw;
    return InvalidArgument(
        "{} does not answer {} {} Thrift ({}); --framed and --compact must match its settings",
        address(), server_.framed ? "framed" : "unframed", server_.compact ? "compact" : "binary",
        FirstLine(error.what()));
  }
  stub_ = std::move(stub);
  reached_ = true;
  return {};
}

Status HBaseConnection::Call(const std::function<void(Stub& stub)>& call) {
  try {
    if (stub_ == nullptr) RETURN_IF_ERROR(Connect());
    call(*stub_);
    return {};
  } catch (const hbase2::TIOError& error) {
    return {error.canRetry ? StatusCode::kUnavailable : StatusCode::kIoError,
            fmt::format("{} says: {}", address(), FirstLine(error.message))};
  } catch (const hbase2::TIllegalArgument& error) {  // A scanner has expired.
    return Unavailable("{} says: {}", address(), FirstLine(error.message));
  } catch (const apache::thrift::TApplicationException& error) {
    stub_.reset();
    return IoError("{} says: {}", address(), FirstLine(error.what()));
  } catch (const apache::thrift::TException& error) {
    stub_.reset();
    return Unavailable("cannot reach {}: {}", address(), FirstLine(error.what()));
  }
}

Status HBaseConnection::Persist(const std::function<Status()>& attempt) const {
  Status status = attempt();
  for (const Deadline deadline = After(server_.timeout);
       status.code() == StatusCode::kUnavailable && reached_ && Clock::now() < deadline;) {
    std::this_thread::sleep_for(kRetryInterval);
    status = attempt();
  }
  return status;
}

}  // namespace regiondb::cli
