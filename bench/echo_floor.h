#pragma once

#include <sys/types.h>

#include "bench/ycsb/driver.h"

namespace regiondb::bench {

// A stock TThreadedServer in a child process, which sends back the 1 KiB that it is sent.
// Make it before any thread starts.
class EchoFloor {
 public:
  EchoFloor();
  EchoFloor(const EchoFloor&) = delete;
  ~EchoFloor();

  // With a connection of its own.
  Operation NewCaller() const;

 private:
  pid_t child_ = 0;
  int port_ = 0;
};

}  // namespace regiondb::bench
