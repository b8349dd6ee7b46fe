#pragma once

#include <memory>

#include "common/size_limits.h"
#include "regionserver/flusher.h"
#include "regionserver/map_copy.h"
#include "regionserver/reconciler.h"
#include "regionserver/replica_set.h"

namespace apache::thrift {
class TProcessor;
}

namespace regiondb {

struct RegionServiceParts {
  ServerId self;
  Limits limits;
  const MapCopy& map;
  const ReplicaSet& replicas;
  const Flusher& flusher;
  Reconciler& reconciler;
};

// Translates thrift/region.thrift to calls on the parts, which must outlive it.
std::shared_ptr<apache::thrift::TProcessor> NewRegionService(const RegionServiceParts& parts);

}  // namespace regiondb
