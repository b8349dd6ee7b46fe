#pragma once

#include <map>
#include <shared_mutex>

#include "common/clock.h"
#include "regiondb/client.h"

namespace regiondb::gateway {

// The gateway's client of the cluster, which it connects when it is first needed. Thread-safe.
class Backend {
 public:
  explicit Backend(Millis timeout) : timeout_(timeout) {}

  // Of the masters and servers, with commas between. With new ones, the next call connects afresh.
  void SetAddresses(const std::string& addresses);

  // Whether some server or master answers now.
  Status Probe();

  Result<Admin> admin();
  Result<Table> Open(const std::string& table);

 private:
  Result<Client> Connect(Millis wait);

  const Millis timeout_;
  std::shared_mutex mutex_;
  std::string addresses_;
  std::optional<Client> client_;
  std::map<std::string, Table> tables_;
};

}  // namespace regiondb::gateway
