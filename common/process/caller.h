#pragma once

#include <functional>

#include "common/security/access.h"

namespace regiondb {

// Whom this thread is serving. Each connection has a thread of its own.
struct Caller {
  Identity identity;  // Nobody, unless the cluster is secure.
  int socket = -1;
  bool internal = false;  // A master or a region server.

  static Caller& Current() {
    thread_local Caller caller;
    return caller;
  }
};

// The user that the current caller is, by the map as it is now. kUnavailable if that is not known.
using UserSource = std::function<Result<User>()>;

}  // namespace regiondb
