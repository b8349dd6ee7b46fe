#pragma once

#include <string>

#include "common/process/worker.h"
#include "regiondb/status.h"
#include "regionserver/map_copy.h"

namespace regiondb {

// Keeps the server's copy of the map in its data folder, a moment behind. Only recover-map reads
// it, for what replicas do not store: the servers, the policy, pinned boundaries, and what was
// dropped. Thread-safe.
class MapSaver {
 public:
  static std::string PathIn(const std::string& data_folder) { return data_folder + "/MAP"; }

  MapSaver(const MapCopy& map, const std::string& data_folder);
  ~MapSaver();

  void NoteChange() { changed_ms_ = WallClockMs(); }

 private:
  Status Save();

  const MapCopy& map_;
  const std::string path_;
  std::atomic<int64_t> changed_ms_ = 0;  // 0 once it is saved.
  Worker worker_;
};

}  // namespace regiondb
