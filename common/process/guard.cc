#include "common/process/guard.h"

#include <set>

#include "common/errors.h"
#include "common/process/audit_log.h"
#include "common/rpc/convert.h"

namespace regiondb {
namespace {

constexpr const char* kNoTable = ":";  // A query for this asks only for the members.

}  // namespace

Status Guard::Apply(const Rule& rule) const {
  return read_map_([&](const ClusterMap& map) -> Status {
    ASSIGN_OR_RETURN(const Grants* const grants, Accounts::Of(map.policy()).GrantsOf(caller()));
    return rule(map, *grants);
  });
}

Status Guard::Check(std::string_view action, const Rule& rule) const {
  if (caller().is_member()) return {};
  Status status = Apply(rule);
  if (status.code() == StatusCode::kPermissionDenied) Audit(action, "", status);
  return status;
}

Status Guard::CheckTable(std::string_view action, Rights any_of, std::string_view table) const {
  return Check(action, [&](const ClusterMap& map, const Grants& grants) -> Status {
    if (Allows(grants, any_of, kWholeCluster)) return {};
    ASSIGN_OR_RETURN(const std::string scope, ScopeOf(map, table));
    return CheckAllowed(caller(), grants, any_of, scope);
  });
}

Status Guard::CheckScope(std::string_view action, Rights any_of, std::string_view scope) const {
  return Check(action, [&](const ClusterMap& /*map*/, const Grants& grants) {
    return CheckAllowed(caller(), grants, any_of, scope);
  });
}

Status Guard::CheckMember(std::string_view action) const {
  if (caller().is_member()) return {};
  Status refusal = PermissionDenied("only the cluster's own processes may call {}", action);
  Audit(action, "", refusal);
  return refusal;
}

Result<User> Guard::CurrentUser() const {
  User user{caller().name};
  // These two need no map.
  if (caller().is_member() || caller().kind == Identity::Kind::kNobody) {
    ASSIGN_OR_RETURN(const Grants* const grants, Accounts().GrantsOf(caller()));
    user.grants = *grants;
    return user;
  }
  RETURN_IF_ERROR(Apply([&](const ClusterMap& /*map*/, const Grants& grants) {
    user.grants = grants;
    return Status();
  }));
  return user;
}

void Guard::WhoAmI(wire::UsersReply& reply) const {
  // First, since it holds even for a caller who has just been dropped.
  std::ignore = read_map_([&](const ClusterMap& map) {
    reply.version = Signed(Accounts::Of(map.policy()).version);
    return Status();
  });
  const Result<User> user = CurrentUser();
  reply.status = ToWire(user.status());
  if (user.ok()) reply.users = {ToWire(*user)};
  if (user.status().code() == StatusCode::kPermissionDenied) Audit("WhoAmI", "", user.status());
}

void Guard::ReadMap(wire::MapReply& reply, const wire::MapQuery& query,
                    wire::DirectoryIf& inner) const {
  wire::MapQuery asked = query;
  std::optional<Grants> limited_to;
  const Status status = Check("ReadMap", [&](const ClusterMap& map, const Grants& grants) {
    if (Allows(grants, kAnyRight, kWholeCluster) || query.table == kNoTable) return Status();
    if (query.table.empty()) {
      limited_to = grants;
      return Status();
    }
    const Result<std::string> scope = ScopeOf(map, query.table);
    if (scope.ok()) return CheckAllowed(caller(), grants, kAnyRight, *scope);
    asked.table = kNoTable;
    return Status();
  });
  reply.status = ToWire(status);
  if (!status.ok()) return;
  inner.ReadMap(reply, asked);
  if (!limited_to) return;
  std::set<int64_t> shown;
  std::ignore = read_map_([&](const ClusterMap& map) {
    for (const wire::Table& table : reply.excerpt.tables) {
      const TableRecord* record = map.FindTable(TableId(table.id));
      if (record != nullptr && Allows(*limited_to, kAnyRight, ScopeOf(map, *record)))
        shown.insert(table.id);
    }
    return Status();
  });
  std::erase_if(reply.excerpt.tables, [&](const auto& one) { return !shown.contains(one.id); });
  std::erase_if(reply.excerpt.regions, [&](const auto& one) { return !shown.contains(one.table); });
}

}  // namespace regiondb
