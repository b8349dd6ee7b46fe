#pragma once

#include "bench/workloads.h"

namespace regiondb::bench {

// Workload C through a gateway, on a connection of its own: unframed and binary, as HBase's
// default.
Operation NewThrift1Reader(const GatewayInfo& gateway, const Workloads& work);
Operation NewThrift2Reader(const GatewayInfo& gateway, const Workloads& work);

// The whole table, 1,000 rows a call, as happybase asks.
Operation NewThrift1Scanner(const GatewayInfo& gateway, const Workloads& work);

}  // namespace regiondb::bench
