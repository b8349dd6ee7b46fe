#pragma once

#include "bench/ycsb/session.h"
#include "regiondb/table.h"

namespace regiondb::bench {

inline constexpr const char* kBenchTable = "bench:ycsb";
inline constexpr const char* kBenchFamily = "f";

// Through the client library. With `async`, each row of a batch is a call of its own, and all are
// started before the first is waited for.
std::unique_ptr<Session> NewTableSession(Table table, bool async);

}  // namespace regiondb::bench
