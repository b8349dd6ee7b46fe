// When the balancer plans, and how much of a plan it starts. Pure, like the procedures.
#pragma once

#include <vector>

#include "common/process/settings.h"
#include "master/balancer/planner.h"
#include "master/procedures/procedures.h"

namespace regiondb {

Effort ChooseEffort(const ClusterState& state, const Settings::Balancer& settings);

// Starts as many of the moves as the servers have time for. They were planned with this effort,
// from a state that may since have changed. Returns those that it started.
std::vector<PlannedMove> StartMoves(const ClusterState& state, const Settings::Balancer& settings,
                                    Effort effort, const std::vector<RegionMove>& moves,
                                    Plan& plan);

// Asks for small, quiet neighbours to be merged.
void StartMerges(const ClusterState& state, const Settings::Balancer& settings, Plan& plan);

// kBusy while a plan would leave out a server or a region that is about to be heard from.
Status CheckReadyToPlan(const ClusterState& state);

// Admin calls.
Status SetBalancerMode(const ClusterState& state, const AdminRequest& request, BalancerMode mode,
                       Plan& plan);
Status Balance(const ClusterState& state, const AdminRequest& request, Plan& plan);

}  // namespace regiondb
