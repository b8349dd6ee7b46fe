#include "master/master_service.h"

#include "common/errors.h"
#include "common/rpc/convert.h"
#include "common/schema_rules.h"
#include "master/procedures/procedures.h"
#include "wire/MasterService.h"

namespace regiondb {
namespace {

constexpr Millis kMaxAdminWait{5000};
constexpr Millis kWatchWait{500};

class MasterService : public wire::MasterServiceIf {
 public:
  MasterService(Settings settings, TermSource term)
      : settings_(std::move(settings)), term_(std::move(term)) {}

  void ReadMap(wire::MapReply& reply, const wire::MapQuery& query) override {
    const Result<std::shared_ptr<Term>> term = term_();
    reply.status = ToWire(term.status());
    if (!term.ok()) return;
    reply = (*term)->ReadMap([&](const ClusterMap& map) { return AnswerMapQuery(map, query); });
    reply.from_master = true;
  }

  void CreateTable(wire::Status& reply, const wire::AdminCall& call, const wire::TableChange& table,
                   const std::vector<std::string>& split_keys) override {
    reply = ToWire([&]() -> Status {
      ASSIGN_OR_RETURN(const std::vector<std::string> keys, CheckSplitKeys(split_keys));
      ASSIGN_OR_RETURN(const std::string name, CanonicalTableName(call.table));
      ASSIGN_OR_RETURN(const Schema schema,
                       ApplyChange({.name = name,
                                    .split = settings_.table,
                                    .replicas = static_cast<int32_t>(settings_.table_replicas)},
                                   FromWire(table)));
      return Run(call, [&](const ClusterState& state, const AdminRequest& request, Plan& plan) {
        return regiondb::CreateTable(state, request, schema, keys, plan);
      });
    }());
  }

  void AlterTable(wire::Status& reply, const wire::AdminCall& call,
                  const wire::TableChange& change) override {
    reply =
        ToWire(Run(call, [&](const ClusterState& state, const AdminRequest& request, Plan& plan) {
          return regiondb::AlterTable(state, request, FromWire(change), plan);
        }));
  }

  void TruncateTable(wire::Status& reply, const wire::AdminCall& call) override {
    reply = ToWire(Run(call, regiondb::TruncateTable));
  }

  void DropTable(wire::Status& reply, const wire::AdminCall& call, int64_t first_id) override {
    reply =
        ToWire(Run(call, [&](const ClusterState& state, const AdminRequest& request, Plan& plan) {
          return regiondb::DropTable(state, request, TableId(first_id), plan);
        }));
  }

  void SplitTable(wire::Status& reply, const wire::AdminCall& call,
                  const std::vector<std::string>& rows) override {
    reply = ToWire([&]() -> Status {
      ASSIGN_OR_RETURN(const std::vector<std::string> keys, CheckSplitKeys(rows));
      return Run(call, [&](const ClusterState& state, const AdminRequest& request, Plan& plan) {
        return regiondb::SplitTable(state, request, keys, plan);
      });
    }());
  }

  void RecoverTable(wire::RecoverReply& reply, const wire::AdminCall& call, bool force) override {
    reply.status =
        ToWire(Run(call, [&](const ClusterState& state, const AdminRequest& request, Plan& plan) {
          Plan unused(state);
          const Status status =
              regiondb::RecoverTable(state, request, reply.losses, force ? plan : unused);
          return force || status.code() != StatusCode::kOutcomeUnknown ? status : Status();
        }));
  }

  void WatchMap(wire::WatchReply& reply, int64_t server, const wire::MapVersion& known) override {
    reply.status = ToWire([&]() -> Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Term> term, term_());
      ASSIGN_OR_RETURN(
          const Term::Update update,
          term->Watch(ServerId(server), {known.term, known.number}, After(kWatchWait)));
      reply.version.term = update.version.term;
      reply.version.number = update.version.number;
      reply.from_empty = update.from_empty;
      reply.changes = ToWire(update.changes);
      return {};
    }());
  }

  void Report(wire::Status& reply, const wire::ServerReport& report) override {
    reply = ToWire([&]() -> Status {
      ASSIGN_OR_RETURN(const std::shared_ptr<Term> term, term_());
      return term->TakeReport(FromWire(report));
    }());
  }

 private:
  using AdminProcedure = std::function<Status(const ClusterState&, const AdminRequest&, Plan&)>;

  Status Run(const wire::AdminCall& call, const AdminProcedure& procedure) const {
    AdminRequest request{static_cast<uint64_t>(call.id)};
    ASSIGN_OR_RETURN(request.table, CanonicalTableName(call.table));
    ASSIGN_OR_RETURN(const std::shared_ptr<Term> term, term_());
    return term->Run(
        [&](const ClusterState& state, Plan& plan) { return procedure(state, request, plan); },
        After(std::min(Millis(call.wait_ms), kMaxAdminWait)));
  }

  Result<std::vector<std::string>> CheckSplitKeys(const std::vector<std::string>& keys) const {
    if (keys.size() >= settings_.max_regions_per_create) {
      return InvalidArgument("{} regions are too many: the limit (limits.regions_per_create) is {}",
                             keys.size() + 1, settings_.max_regions_per_create);
    }
    return SortSplitKeys(keys);
  }

  const Settings settings_;
  const TermSource term_;
};

}  // namespace

std::shared_ptr<apache::thrift::TProcessor> NewMasterService(const Settings& settings,
                                                             TermSource term) {
  return std::make_shared<wire::MasterServiceProcessor>(
      std::make_shared<MasterService>(settings, std::move(term)));
}

}  // namespace regiondb
