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
// Applying an entry may have to create or flush a store, so a batch may make only so many.
constexpr uint64_t kRoomPerEntry = 32 * kKiB;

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

// What a batch adds to the log.
struct Draft {
  std::string changes;
  std::vector<uint64_t> positions;
};

Status EditRow(const Replica::Access& access, std::span<const Operation> mutations,
               const Limits& limits, int64_t now_ms, Draft& draft, std::string& outcomes) {
  const CellRules& rules = access.state().rules;
  const Replica::Access::RowView view = access.View(mutations.front().row);
  RowEditor editor(mutations.front().row, *view.store, view.pending, rules, now_ms);
  for (const Operation& mutation : mutations) {
    const Result<std::vector<Step>> steps = CheckMutation(mutation, rules.schema, limits);
    PutOutcome(outcomes,
               {steps.ok() ? OutcomeKind::kDone : OutcomeKind::kRefused, steps.status().message()});
    if (!steps.ok()) continue;
    for (const Step& step : *steps) RETURN_IF_ERROR(editor.Apply(step));
    draft.positions.push_back(mutation.position);
  }
  return editor.Finish(NextNonce(), draft.changes);
}

// A row's mutations are logged together. If an earlier attempt did that, those that it left out
// were refused, and must not take effect now, after the ones that followed them.
bool AnswerIfDone(std::span<const Operation> mutations, const std::vector<uint64_t>& done,
                  std::string& outcomes) {
  const auto is_done = [&](const Operation& mutation) {
    return std::ranges::binary_search(done, mutation.position);
  };
  if (std::ranges::none_of(mutations, is_done)) return false;
  for (const Operation& mutation : mutations) {
    PutOutcome(outcomes, is_done(mutation)
                             ? Outcome{OutcomeKind::kDone}
                             : Outcome{OutcomeKind::kRefused,
                                       "it was refused as invalid when it was first sent"});
  }
  return true;
}

}  // namespace

Status ServeGets(const RegionCall& call, std::span<const Operation> gets,
                 std::string_view selection, const Limits& limits, uint64_t& room,
                 std::string& outcomes) {
  ASSIGN_OR_RETURN(const Replica::Access access, Enter(call));
  const CellRules& rules = access.state().rules;
  ASSIGN_OR_RETURN(const Selection selected, Selection::Parse(selection, rules.schema));
  RowReader reader(rules, selected, call.replica.context().now_ms());
  for (const Operation& get : gets) {
    if (outcomes.size() >= room) break;
    RETURN_IF_ERROR(CheckHolds(access.state(), {get.row}));
    if (const Status valid = limits.CheckRowKey(get.row); !valid.ok()) {
      PutOutcome(outcomes, {OutcomeKind::kRefused, valid.message()});
      continue;
    }
    ASSIGN_OR_RETURN(const RowReader::Piece row, reader.Get(access.store(), get.row, kMaxGetSize));
    PutOutcome(outcomes, row.resume_at.empty() ? Outcome{OutcomeKind::kDone, row.cells}
                                               : Outcome{OutcomeKind::kTooWide});
  }
  room -= std::min<uint64_t>(room, outcomes.size());
  return {};
}

Result<Replica::Receipt> StartMutations(const RegionCall& call,
                                        std::span<const Operation> mutations, const WriteId& id,
                                        const Limits& limits, uint64_t& room,
                                        std::string& outcomes) {
  if (!std::ranges::is_sorted(mutations, {}, &Operation::row)) {
    return InvalidArgument("malformed batch: its rows are not in order");
  }
  ASSIGN_OR_RETURN(const Replica::Access access, Enter(call));
  RETURN_IF_ERROR(CheckHolds(access.state(), {mutations.front().row}));
  RETURN_IF_ERROR(CheckHolds(access.state(), {mutations.back().row}));

  // The locks also keep a retry from overtaking the attempt that it repeats.
  const auto locks = access.LockRows(mutations);
  ASSIGN_OR_RETURN(const std::vector<uint64_t> done, access.Done(id));
  const int64_t now_ms = call.replica.context().now_ms();
  Draft draft;
  for (auto first = mutations.begin(); first != mutations.end() && draft.changes.size() < room;) {
    const auto last = std::find_if(first, mutations.end(),
                                   [&](const Operation& next) { return next.row != first->row; });
    if (!AnswerIfDone({first, last}, done, outcomes)) {
      RETURN_IF_ERROR(EditRow(access, {first, last}, limits, now_ms, draft, outcomes));
    }
    first = last;
  }
  if (!draft.positions.empty())
    room -= std::min<uint64_t>(room, draft.changes.size() + kRoomPerEntry);
  return access.Append(std::move(draft.changes), id, draft.positions);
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
