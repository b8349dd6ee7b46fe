#pragma once

#include "master/balancer/assignment.h"

namespace regiondb {

// Moves the replicas that are on a draining server, under the wrong label, or on a rack that they
// need not share. One that has nowhere to go stays.
void MakeRequiredMoves(Assignment& assignment);

}  // namespace regiondb
