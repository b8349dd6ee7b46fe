#pragma once

#include <thrift/TProcessor.h>

#include <atomic>

#include "gateway/call_room.h"

namespace regiondb::gateway {

struct Dialect {
  bool framed = false;
  bool compact = false;
};

// From a connection's first five bytes.
Result<Dialect> DetectDialect(std::string_view first);

// Serves one client's calls, in its own dialect, until it leaves or the gateway stops.
void Converse(int socket, apache::thrift::TProcessor& service, LargeCalls& large_calls,
              const Settings& settings, const std::atomic<bool>& stopping);

}  // namespace regiondb::gateway
