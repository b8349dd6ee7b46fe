#pragma once

#include <cstdint>
#include <string>

#include "regiondb/status.h"

namespace regiondb {

// A replica's files. Each rebuild makes a new generation of its store, in a folder db-N beside the
// one in use. The file GENERATION says which is current; without it, that is db-0.
class ReplicaFolder {
 public:
  explicit ReplicaFolder(std::string path) : path_(std::move(path)) {}

  // Reads the current generation, and removes the others: an interrupted rebuild left them.
  Status Load();

  // Durably makes next_store() current. After a failure, either may be.
  Status Advance();

  const std::string& path() const { return path_; }
  std::string store() const { return StoreOf(generation_); }
  std::string next_store() const { return StoreOf(generation_ + 1); }

 private:
  std::string StoreOf(int64_t generation) const;

  std::string path_;
  int64_t generation_ = 0;
};

}  // namespace regiondb
