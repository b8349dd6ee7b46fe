#pragma once

#include <thrift/TProcessor.h>

#include <atomic>

#include "gateway/call_room.h"

namespace regiondb::gateway {

// Serves one client's calls, in its own dialect, until it leaves or the gateway stops.
void Converse(int socket, apache::thrift::TProcessor& service, LargeCalls& large_calls,
              const Settings& settings, const std::atomic<bool>& stopping);

}  // namespace regiondb::gateway
