#include "gateway/backend.h"

#include <mutex>
#include <thread>

#include "common/errors.h"
#include "common/process/monitor.h"

namespace regiondb::gateway {
namespace {

constexpr size_t kMaxTables = 4096;
constexpr Millis kConnectInterval{100};
constexpr Millis kProbeTimeout{2000};

}  // namespace

void Backend::SetAddresses(const std::string& addresses) {
  const std::lock_guard lock(mutex_);
  if (addresses.empty() || std::exchange(addresses_, addresses) == addresses) return;
  // An idle client would not learn of them, and might outlive every server that it knows.
  client_.reset();
  tables_.clear();
}

Result<Client> Backend::Connect(Millis wait) {
  for (const Deadline deadline = After(wait);; std::this_thread::sleep_for(kConnectInterval)) {
    std::shared_lock reading(mutex_);
    if (client_) return *client_;
    const std::string addresses = addresses_;
    reading.unlock();

    Result<Client> client = addresses.empty() ? Unavailable("no master or server has started yet")
                                              : Client::Connect(addresses, {timeout_});
    if (client.ok()) {
      const std::lock_guard lock(mutex_);
      if (!client_ && addresses == addresses_) client_ = *client;
    }
    if (client.status().code() != StatusCode::kUnavailable || Clock::now() >= deadline)
      return client;
  }
}

Status Backend::Probe() {
  ASSIGN_OR_RETURN(const Client client, Connect(Millis(0)));
  return client.admin().WithTimeout(kProbeTimeout).ListTables().status();
}

Result<Admin> Backend::admin() {
  ASSIGN_OR_RETURN(const Client client, Connect(timeout_));
  return client.admin();
}

Result<Table> Backend::Open(const std::string& table) {
  Monitor::Describe(Quote(table));
  {
    const std::shared_lock lock(mutex_);
    if (const auto known = tables_.find(table); known != tables_.end()) return known->second;
  }
  ASSIGN_OR_RETURN(const Client client, Connect(timeout_));
  ASSIGN_OR_RETURN(Table opened, client.OpenTable(table));
  const std::lock_guard lock(mutex_);
  if (tables_.size() >= kMaxTables) tables_.clear();
  tables_.emplace(table, opened);
  return opened;
}

}  // namespace regiondb::gateway
