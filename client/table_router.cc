#include "client/table_router.h"

#include "common/errors.h"
#include "common/rpc/convert.h"
#include "common/schema_rules.h"
#include "regiondb/bytes.h"

namespace regiondb {
namespace {

constexpr int32_t kRoutesPerLookup = 256;

}  // namespace

Result<std::shared_ptr<const Route>> TableRouter::Locate(KeyPosition position, Deadline deadline) {
  std::shared_ptr<const Route> route = cache_.Find(position);
  if (route == nullptr) return Lookup(position, deadline);
  cluster_->counters().route_hits.fetch_add(1, std::memory_order_relaxed);
  return route;
}

Result<std::shared_ptr<const Route>> TableRouter::Lookup(KeyPosition position, Deadline deadline) {
  ++cluster_->counters().route_lookups;
  ASSIGN_OR_RETURN(const MapAnswer answer,
                   cluster_->ReadMap({name_, position, kRoutesPerLookup},
                                     Cluster::Ask::kServersFirst, deadline));
  if (answer.excerpt.tables.empty()) return NoSuchTable(name_);
  cache_.Learn(answer.excerpt);
  if (auto route = cache_.Find(position)) return route;
  return Unavailable("no server knows yet where {} is", Quote(position.key));
}

void TableRouter::OnFailure(const Route& route, const Status& status,
                            const wire::MapChange& newer) {
  if (!IsPassing(status)) return;
  // Even "busy" may come from a replica that has been superseded, and does not know it.
  cache_.Forget(route);
  if (status.code() != StatusCode::kWrongRegion) return;
  ++cluster_->counters().stale_routes;
  cache_.Learn(FromWire(newer));
}

}  // namespace regiondb
