// Replaces a replica's store with one that holds only its own range, while it keeps serving.
#pragma once

#include <functional>

#include "common/process/daemon.h"
#include "common/process/settings.h"
#include "regionserver/replica.h"

namespace regiondb {

// Whether its store has rows outside its range, as a daughter's does at first.
Result<bool> HasForeignRows(const Replica& replica);

// Fills a new store from a view of the old one, at a limited rate; then applies the changes made
// meanwhile, which wait in a file so that they do not hold back the WAL; then switches.
//
// It never changes a row in range. kBusy means that it gave way to a split, or was cancelled.
// One rebuild of a replica may run at a time.
Status RebuildReplica(Replica& replica, const Settings::Storage& settings,
                      const std::function<bool()>& cancelled, const StepObserver& on_step);

}  // namespace regiondb
