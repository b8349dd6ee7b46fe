#include "regionserver/map_saver.h"

#include "common/checked_file.h"
#include "common/process/daemon.h"
#include "common/rpc/convert.h"
#include "wire/stored_types.h"

namespace regiondb {
namespace {

constexpr Millis kInterval{1000};
constexpr int kRestPerSave = 50;

}  // namespace

MapSaver::MapSaver(const MapCopy& map, const std::string& data_folder)
    : map_(map), path_(PathIn(data_folder)) {
  worker_.Start("map-saver", kInterval, [this, log = FailureLog("saving the map")]() mutable {
    const Clock::time_point began = Clock::now();
    log.Note(Save());
    worker_.WakeAfter(
        std::max(kInterval, std::chrono::floor<Millis>(kRestPerSave * (Clock::now() - began))));
  });
}

MapSaver::~MapSaver() {
  worker_.Stop();
  FailureLog("saving the map").Note(Save());
}

Status MapSaver::Save() {
  wire::StoredMap stored;
  stored.changed_ms = changed_ms_.exchange(0);
  if (stored.changed_ms == 0) return {};
  stored.records = ToWire(map_.Read([](const ClusterMap& map) { return map.Snapshot(); }));
  Status written = WriteCheckedFile(path_, EncodeStored(stored));
  if (int64_t none = 0; !written.ok()) changed_ms_.compare_exchange_strong(none, stored.changed_ms);
  return written;
}

}  // namespace regiondb
