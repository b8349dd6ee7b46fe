#include "regionserver/replica.h"

#include <glog/logging.h>

#include <algorithm>
#include <bitset>
#include <tuple>

#include "common/errors.h"
#include "regionserver/storage/keys.h"

namespace regiondb {

Replica::Replica(const ReplicaContext& context, RegionId region, Epoch incarnation,
                 std::string folder)
    : context_(context), region_(region), incarnation_(incarnation), folder_(std::move(folder)) {
  if (const Status loaded = Load(); !loaded.ok()) Fail(loaded);
}

Status Replica::Load() {
  RETURN_IF_ERROR(folder_.Load());
  ASSIGN_OR_RETURN(store_, RegionStore::Open(context_.stores, folder_.store()));
  Cursor own = store_->NewCursor();
  for (own.Seek(std::string{keys::kOwnTag}); own.valid(); own.Next()) {
    RETURN_IF_ERROR(Observe({own.key(), own.value()}, LogIndex()));
    if (own.key() != keys::kApplied) continue;
    ASSIGN_OR_RETURN(const LogPosition applied, DecodeApplied(own.value()));
    log_ = ReplicaLog(applied);
  }
  RETURN_IF_ERROR(own.status());
  if (state_ == nullptr || state_->region == region_) return {};

  std::optional<ReplicaState> daughter = state_->Daughter(region_);
  if (!daughter) return Corruption("{} holds region {}", folder_.path(), state_->region);
  log_ = ReplicaLog(state_->seal->position);
  state_ = std::make_shared<const ReplicaState>(std::move(*daughter));
  return {};
}

Status Replica::Observe(const Change& change, LogIndex index) {
  if (change.key != keys::kState) return retries_.Observe(change);
  ASSIGN_OR_RETURN(ReplicaState state, ReplicaState::Decode(change.value.value_or("")));
  state_ = std::make_shared<const ReplicaState>(std::move(state));
  state_index_ = index;
  return {};
}

void Replica::Observe(std::string_view changes, LogIndex index) {
  ForEachChange(changes, [&](const Change& change) {
    if (!change.key.starts_with(keys::kOwnTag)) return;
    if (const Status seen = Observe(change, index); !seen.ok()) Fail(seen);
  });
}

void Replica::Recover(const WalRecord& record, uint64_t segment) {
  std::unique_lock lock(mutex_);
  if (failure_.ok() && record.index <= log_.last()) return;
  if (failure_.ok() && record.index != log_.last().Next()) {
    Fail(Corruption("its files end at entry {}, and the write-ahead log goes on from entry {}",
                    log_.last(), record.index));
  }
  if (!failure_.ok()) {
    // Its records are kept, for a restart after the files have been mended.
    last_ignored_ = record.index;
    filling_.first_segment = std::min(filling_.first_segment, segment);
    return;
  }
  Observe(record.changes, record.index);
  log_.Recover({{record.epoch, record.index}, {0, segment}, std::string(record.changes)},
               record.committed);
  lock.unlock();
  std::ignore = Advance();  // A failure is recorded, and reported from then on.
}

void Replica::FinishRecovery() {
  const std::lock_guard lock(mutex_);
  if (state_ == nullptr) Fail(Corruption("{} holds no data", folder_.path()));
}

void Replica::MarkFailed(const Status& cause) {
  const std::lock_guard lock(mutex_);
  Fail(cause);
}

void Replica::ReleaseWal(uint64_t below_segment) {
  const std::lock_guard lock(mutex_);
  CHECK(!failure_.ok());
  released_below_ = below_segment;
}

ReplicaPhase Replica::Phase() const {
  if (!log_.leading()) return ReplicaPhase::kIdle;
  if (log_.applied() < state_index_) return ReplicaPhase::kOpening;
  return state_->seal ? ReplicaPhase::kSealed : ReplicaPhase::kServing;
}

Replica::Facts Replica::facts() const {
  const std::lock_guard lock(mutex_);
  const WalTicket* unapplied = log_.oldest_ticket();
  return {
      .report = {.region = region_,
                 .epoch = log_.epoch(),
                 .phase = failure_.ok() ? Phase() : ReplicaPhase::kFailed,
                 .schema_version = state_ ? state_->rules.schema.version : 0,
                 .failure = failure_.message()},
      .state = state_,
      .row_bytes_written = row_bytes_written_,
      .unflushed_row_bytes = filling_.written.row_bytes,
      .flushing_row_bytes = flushing_.written.row_bytes,
      .memtable_bytes = failure_.ok() ? filling_.written.memory : 0,
      .first_segment_unflushed =
          std::max(released_below_, std::min(flushing_.first_segment, filling_.first_segment)),
      .first_segment_unapplied =
          std::max(released_below_, unapplied != nullptr ? unapplied->segment : kNoSegment),
      .last_logged = std::max(log_.last(), last_ignored_),
      .last_applied = last_applied_,
  };
}

std::shared_ptr<RegionStore> Replica::store() const {
  const std::lock_guard lock(mutex_);
  return store_;
}

bool Replica::retiring() const {
  const std::lock_guard lock(mutex_);
  return closed_ || (state_ && state_->seal);
}

Status Replica::Usable() const {
  return closed_ ? WrongRegion("region {} is no longer here", region_) : failure_;
}

void Replica::Fail(const Status& cause) {
  if (!failure_.ok()) return;
  failure_ = cause.WithContext(fmt::format("region {} failed", region_));
  LOG(ERROR) << failure_.message();
  gate_changed_.notify_all();
}

Status Replica::Lead(const RegionRecord& region, const Schema& schema) {
  const auto takes_schema = [&](const ReplicaState& state) {
    return !state.seal && schema.version > state.rules.schema.version;
  };
  std::unique_lock lock(mutex_);
  const bool leading = log_.leading() && region.epoch == log_.epoch();
  if (region.epoch <= log_.epoch() && !(leading && takes_schema(*state_))) return {};
  return ChangeState(lock, region.epoch, [&](ReplicaState& state, LogPosition) {
    if (!state.region) state = {region.id, region.table, region.range};
    if (takes_schema(state)) state.rules = state.rules.After(schema, context_.now_ms());
  });
}

Status Replica::Seal(const SplitIntent& split) {
  std::unique_lock lock(mutex_);
  if (!log_.leading()) return Busy("region {} is not open yet", region_);
  if (state_->seal) return {};
  return ChangeState(lock, log_.epoch(), [&](ReplicaState& state, LogPosition position) {
    state.seal = {split, position};
  });
}

void Replica::Drain(std::unique_lock<std::mutex>& lock) {
  ++draining_;
  gate_changed_.wait(lock, [this] { return inside_ == 0; });
  --draining_;
  gate_changed_.notify_all();
}

Status Replica::ChangeState(std::unique_lock<std::mutex>& lock, Epoch epoch,
                            const StateEdit& edit) {
  Drain(lock);
  RETURN_IF_ERROR(Usable());
  epoch = std::max(epoch, log_.epoch());  // It may have risen during the wait.
  ReplicaState state = state_ ? *state_ : ReplicaState();
  edit(state, {epoch, log_.last().Next()});
  std::string changes;
  PutChange(changes, {keys::kState, state.Encode()});
  return Append(epoch, std::move(changes));
}

Status Replica::Append(Epoch epoch, std::string changes) {
  const LogPosition position{epoch, log_.last().Next()};
  ASSIGN_OR_RETURN(const WalTicket ticket,
                   context_.wal.Append(
                       {region_, incarnation_, epoch, position.index, log_.committed(), changes}));
  Observe(changes, position.index);
  log_.Append({position, ticket, std::move(changes)});
  return {};
}

Replica::Receipt Replica::LastReceipt() const {
  const WalTicket* newest = log_.newest_ticket();
  return {log_.last(), newest != nullptr ? newest->number : 0};
}

Status Replica::Settle(Deadline deadline) {
  std::unique_lock lock(mutex_);
  if (!log_.leading()) return {};
  const Receipt receipt = LastReceipt();
  lock.unlock();
  return Await(receipt, deadline);
}

Status Replica::Await(Receipt receipt, Deadline deadline) {
  RETURN_IF_ERROR(context_.wal.AwaitSynced(receipt.ticket, deadline));
  const auto applied = [&] {
    const std::lock_guard lock(mutex_);
    return log_.applied() >= receipt.index;
  };
  if (applied()) return {};
  const Status advanced = Advance();
  if (applied()) return {};
  return advanced.ok() ? Unavailable("region {} has not committed the write", region_) : advanced;
}

Status Replica::Advance() {
  const std::lock_guard applying(apply_mutex_);
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(Usable());
  log_.OnSynced(context_.wal.synced());
  const ReplicaLog::Entries entries = log_.CommittedEntries();
  if (entries.empty()) return {};
  lock.unlock();

  const LogPosition last = entries.back()->position;
  std::string applied;
  PutChange(applied, {keys::kApplied, EncodeApplied(last)});
  std::vector<std::string_view> lists;
  for (const auto& entry : entries) lists.push_back(entry->changes);
  lists.push_back(applied);
  const Result<RegionStore::Written> written = store_->Apply(lists);
  if (follower_) std::ranges::for_each(lists, follower_);

  lock.lock();
  if (!written.ok()) {
    Fail(written.status());
    return failure_;
  }
  if (log_.applied() < state_index_) gate_changed_.notify_all();
  log_.OnApplied(last.index);
  filling_.first_segment = std::min(filling_.first_segment, entries.front()->ticket.segment);
  filling_.written.row_bytes += written->row_bytes;
  filling_.written.memory += written->memory;
  row_bytes_written_ += written->row_bytes;
  last_applied_ = Clock::now();
  const bool full = filling_.written.memory > state_->rules.schema.split.flush_size;
  lock.unlock();
  return full ? RotateLocked() : Status();
}

Status Replica::RotateLocked() {
  std::unique_lock lock(mutex_);
  RETURN_IF_ERROR(Usable());
  lock.unlock();
  const Status rotated = store_->Rotate();
  lock.lock();
  if (rotated.ok()) {
    flushing_ = std::exchange(filling_, {});
  } else {
    Fail(rotated);
  }
  return failure_;
}

Status Replica::Rotate() {
  const std::lock_guard applying(apply_mutex_);
  return RotateLocked();
}

Status Replica::Flush() {
  const std::lock_guard applying(apply_mutex_);
  RETURN_IF_ERROR(RotateLocked());
  return RotateLocked();
}

Result<Replica::Source> Replica::Follow(Follower follower) {
  const std::lock_guard applying(apply_mutex_);
  const std::lock_guard lock(mutex_);
  RETURN_IF_ERROR(Usable());
  follower_ = std::move(follower);
  return Source{store_, store_->NewCursor(RegionStore::Caching::kBypass), folder_.next_store()};
}

void Replica::Unfollow() {
  const std::lock_guard applying(apply_mutex_);
  follower_ = nullptr;
}

Status Replica::SwitchTo(std::shared_ptr<RegionStore> store,
                         const std::function<Status()>& complete) {
  const std::lock_guard applying(apply_mutex_);
  if (retiring()) return Busy("region {} is splitting or closing", region_);
  RETURN_IF_ERROR(complete());
  const Status advanced = folder_.Advance();
  const std::lock_guard lock(mutex_);
  if (!advanced.ok()) {
    Fail(advanced);
    return {StatusCode::kOutcomeUnknown, failure_.message()};
  }
  store_ = std::move(store);
  follower_ = nullptr;
  filling_ = flushing_ = {};
  return {};
}

void Replica::Close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  Drain(lock);
  lock.unlock();

  std::unique_lock applying(apply_mutex_);
  lock.lock();
  std::shared_ptr<RegionStore> store = std::move(store_);
  lock.unlock();
  applying.unlock();
  CloseStore(std::move(store));
}

Result<Replica::Access> Replica::Enter(Deadline deadline) {
  std::unique_lock lock(mutex_);
  // A replica whose store refuses writes can still be read.
  const auto open = [&] { return !closed_ && draining_ == 0 && Phase() == ReplicaPhase::kServing; };
  gate_changed_.wait_until(lock, deadline, [&] { return open() || closed_ || !failure_.ok(); });
  if (open()) {
    ++inside_;
    return Access(*this);
  }
  RETURN_IF_ERROR(Usable());
  if (Phase() == ReplicaPhase::kIdle) {
    return Busy("region {} is waiting for the master to open it", region_);
  }
  return Busy("region {} is {}", region_, state_->seal ? "splitting" : "changing its settings");
}

Replica::Access::~Access() {
  if (replica_ == nullptr) return;
  const std::lock_guard lock(replica_->mutex_);
  if (--replica_->inside_ == 0 && replica_->draining_ > 0) replica_->gate_changed_.notify_all();
}

std::vector<std::unique_lock<std::mutex>> Replica::Access::LockRows(
    std::span<const Operation> operations) const {
  auto& locks = replica_->row_locks_;
  std::bitset<std::tuple_size_v<decltype(row_locks_)>> needed;
  for (const Operation& operation : operations) {
    needed.set(std::hash<std::string_view>()(operation.row) % locks.size());
  }
  std::vector<std::unique_lock<std::mutex>> held;
  for (size_t i = 0; i < locks.size(); ++i) {
    if (needed[i]) held.emplace_back(locks[i]);
  }
  return held;
}

Result<std::vector<uint64_t>> Replica::Access::Done(const WriteId& id) const {
  const std::lock_guard lock(replica_->mutex_);
  return replica_->retries_.Done(id, replica_->context_.now_ms());
}

Replica::Access::RowView Replica::Access::View(std::string_view row) const {
  const std::string head = keys::Head(row);
  // Both at one instant: a rebuild may have replaced the store since this request entered.
  const std::lock_guard lock(replica_->mutex_);
  return {replica_->store_, replica_->log_.PendingChanges(head)};
}

Result<Replica::Receipt> Replica::Access::Append(std::string changes, const WriteId& id,
                                                 std::span<const uint64_t> positions) const {
  const std::lock_guard lock(replica_->mutex_);
  RETURN_IF_ERROR(replica_->Usable());
  if (!positions.empty()) {
    RETURN_IF_ERROR(replica_->retries_.Record(id, positions, replica_->context_.now_ms(), changes));
    RETURN_IF_ERROR(replica_->Append(replica_->log_.epoch(), std::move(changes)));
  }
  return replica_->LastReceipt();
}

}  // namespace regiondb
