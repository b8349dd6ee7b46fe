#include "regionserver/query/region_calls.h"

#include <algorithm>
#include <atomic>

#include "common/errors.h"
#include "common/schema_rules.h"
#include "regiondb/bytes.h"
#include "regionserver/query/row_reader.h"
#include "regionserver/storage/row_editor.h"

namespace regiondb {
namespace {

// A get of more than this is answered "too wide", and the client pages through the row.
constexpr uint64_t kMaxGetSize = 4 * kMiB;

struct CheckedMutation {
  std::string_view row;
  std::vector<Step> steps;
};

Result<Replica::Access> Enter(const RegionCall& call) {
  ASSIGN_OR_RETURN(Replica::Access access, call.replica.Enter(call.deadline));
  const ReplicaState& state = access.state();
  if (state.table != call.table) return WrongRegion("region {} is another table's", state.region);
  RETURN_IF_ERROR(CheckEnabled(state.rules.schema));
  return access;
}

Status CheckHolds(const ReplicaState& state, KeyPosition position) {
  if (position.IsIn(state.range)) return {};
  return WrongRegion("region {} does not hold {}", state.region, Quote(position.key));
}

Result<std::vector<Step>> CheckMutation(const Operation& mutation, const Schema& schema,
                                        const Limits& limits) {
  RETURN_IF_ERROR(limits.CheckRowKey(mutation.row));
  ASSIGN_OR_RETURN(std::vector<Step> steps, DecodeSteps(mutation.steps, limits));
  for (const Step& step : steps) {
    const std::string_view family = ColumnName::Parse(step.column).family;
    if (step.kind != StepKind::kDeleteRow && schema.FindFamily(family) == nullptr) {
      return NoSuchFamily(schema, family);
    }
  }
  return steps;
}

uint64_t NextNonce() {
  static std::atomic<uint64_t> nonce = RandomId();
  return nonce.fetch_add(1, std::memory_order_relaxed);
}

// Rows are independent, so only each row's own mutations need to stay in order.
Result<std::string> EditRows(const Replica::Access& access, std::vector<CheckedMutation>& mutations,
                             int64_t now_ms) {
  std::ranges::stable_sort(mutations, {}, &CheckedMutation::row);
  std::string changes;
  for (auto next = mutations.begin(); next != mutations.end();) {
    const std::string_view row = next->row;
    const Replica::Access::RowView view = access.View(row);
    RowEditor editor(row, *view.store, view.pending, access.state().rules, now_ms);
    for (; next != mutations.end() && next->row == row; ++next) {
      for (const Step& step : next->steps) RETURN_IF_ERROR(editor.Apply(step));
    }
    RETURN_IF_ERROR(editor.Finish(NextNonce(), changes));
  }
  return changes;
}

}  // namespace

Status ServeGets(const RegionCall& call, std::span<const Operation> gets,
                 std::string_view selection, const Limits& limits, uint64_t max_bytes,
                 std::string& outcomes) {
  ASSIGN_OR_RETURN(const Replica::Access access, Enter(call));
  const CellRules& rules = access.state().rules;
  ASSIGN_OR_RETURN(const Selection selected, Selection::Parse(selection, rules.schema));
  RowReader reader(rules, selected, call.replica.context().now_ms());
  for (const Operation& get : gets) {
    if (outcomes.size() >= max_bytes) break;
    RETURN_IF_ERROR(CheckHolds(access.state(), {get.row}));
    if (const Status valid = limits.CheckRowKey(get.row); !valid.ok()) {
      PutOutcome(outcomes, {OutcomeKind::kRefused, valid.message()});
      continue;
    }
    ASSIGN_OR_RETURN(const RowReader::Piece row, reader.Get(access.store(), get.row, kMaxGetSize));
    PutOutcome(outcomes, row.resume_at.empty() ? Outcome{OutcomeKind::kDone, row.cells}
                                               : Outcome{OutcomeKind::kTooWide});
  }
  return {};
}

Result<Replica::Receipt> StartMutations(const RegionCall& call,
                                        std::span<const Operation> mutations, const WriteId& id,
                                        const Limits& limits, std::string& outcomes) {
  ASSIGN_OR_RETURN(const Replica::Access access, Enter(call));
  std::vector<std::string_view> rows;
  for (const Operation& mutation : mutations) {
    RETURN_IF_ERROR(CheckHolds(access.state(), {mutation.row}));
    rows.push_back(mutation.row);
  }

  // The locks also keep a retry from overtaking the attempt that it repeats.
  const auto locks = access.LockRows(rows);
  ASSIGN_OR_RETURN(const std::vector<uint64_t> done, access.Done(id));
  std::vector<CheckedMutation> checked;
  std::vector<uint64_t> positions;
  for (const Operation& mutation : mutations) {
    if (!std::ranges::binary_search(done, mutation.position)) {
      Result<std::vector<Step>> steps =
          CheckMutation(mutation, access.state().rules.schema, limits);
      if (!steps.ok()) {
        PutOutcome(outcomes, {OutcomeKind::kRefused, steps.status().message()});
        continue;
      }
      checked.push_back({mutation.row, std::move(*steps)});
      positions.push_back(mutation.position);
    }
    PutOutcome(outcomes, {OutcomeKind::kDone});
  }
  ASSIGN_OR_RETURN(std::string changes, EditRows(access, checked, call.replica.context().now_ms()));
  return access.Append(std::move(changes), id, positions);
}

Result<Page> ServePage(const RegionCall& call, const PageRequest& request,
                       std::string_view selection) {
  ASSIGN_OR_RETURN(const Replica::Access access, Enter(call));
  const ReplicaState& state = access.state();
  const KeyRange& rows = request.cursor.rows;
  RETURN_IF_ERROR(CheckHolds(state, {request.reverse ? rows.stop : rows.start, request.reverse}));
  ASSIGN_OR_RETURN(const Selection selected, Selection::Parse(selection, state.rules.schema));
  return ReadPage(access.store(), state.range, state.rules, selected, request,
                  call.replica.context().now_ms());
}

}  // namespace regiondb
