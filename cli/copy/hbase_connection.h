#pragma once

#include <functional>

#include "cli/copy/side.h"
#include "wire/THBaseService.h"

namespace regiondb::cli {

// To a Thrift 2 server. It connects when it is needed. For one thread at a time.
class HBaseConnection {
 public:
  using Stub = hbase2::THBaseServiceClient;

  explicit HBaseConnection(HBaseAddress server);

  // kUnavailable: trying again may help.
  Status Call(const std::function<void(Stub& stub)>& call);
  // Tries again for a while.
  Status Persist(const std::function<Status()>& attempt) const;

  std::string address() const { return server_.address.ToString(); }

 private:
  Status Connect();

  const HBaseAddress server_;
  std::unique_ptr<Stub> stub_;
  bool reached_ = false;
};

}  // namespace regiondb::cli
