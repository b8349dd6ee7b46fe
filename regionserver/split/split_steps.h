// A region server's part in a split. docs/splits.md has the whole protocol.
#pragma once

#include "common/cluster_map.h"
#include "common/process/daemon.h"
#include "regionserver/replica_set.h"

namespace regiondb {

// Seals the parent and makes both daughters. It goes on from wherever an earlier call, or an
// earlier process, stopped.
Status CarryOutSplit(Replica& parent, const SplitIntent& split, ReplicaSet& replicas,
                     const StepObserver& on_step);

// Whether the master may swap the parent for them.
bool HasDaughters(const SplitIntent& split, const ReplicaSet& replicas);

}  // namespace regiondb
