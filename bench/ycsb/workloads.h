// YCSB's core workloads, the same for every store.
#pragma once

#include "bench/ycsb/plan.h"
#include "bench/ycsb/session.h"

namespace regiondb::bench {

// A load expects an empty table. The others find out by reading what it holds.
// Every row that is read is verified, and a wrong one ends the run with kCorruption.
Result<Measurement> RunWorkload(const Plan& plan, const Connector& connect);

}  // namespace regiondb::bench
