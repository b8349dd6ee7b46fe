// A failed replica cannot flush, so its records would hold back the WAL until the disk was full.
// They move to files in its own folder instead, and are replayed from there once it is mended.
#pragma once

#include "regionserver/replica.h"

namespace regiondb {

// Copies the failed replica's records out of the segments below `newest`, and releases those.
Status ParkRecords(Replica& replica, uint64_t newest);

// Call it before the WAL is replayed. The files go once the replica has flushed their contents.
void UnparkRecords(Replica& replica);

}  // namespace regiondb
