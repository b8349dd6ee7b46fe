#include "regionserver/replication/retry_records.h"

#include <algorithm>
#include <utility>

#include "common/errors.h"
#include "regionserver/storage/keys.h"

namespace regiondb {
namespace {

constexpr uint8_t kFormat = 1;
constexpr size_t kSessionSize = 16;
constexpr size_t kMaxDroppedAtOnce = 16;

// The record under the empty session holds `forgotten_until_ms_` as its time.
std::string KeyOf(std::string_view session) {
  return std::string(keys::kRetryPrefix).append(session);
}

std::string Encode(uint64_t call, int64_t first_sent_ms, std::span<const uint64_t> done) {
  std::string value;
  PutByte(value, kFormat);
  PutVarint(value, call);
  PutVarint(value, first_sent_ms);
  uint64_t previous = 0;
  for (const uint64_t position : done) {
    PutVarint(value, position - std::exchange(previous, position));
  }
  return value;
}

}  // namespace

Result<std::vector<uint64_t>> RetryRecords::Done(const WriteId& id, int64_t now_ms) const {
  if (id.session.size() != kSessionSize) return InvalidArgument("malformed write id");
  const auto found = sessions_.find(id.session);
  if (found != sessions_.end() && found->second.call == id.call) return found->second.done;
  if (found != sessions_.end() && found->second.call > id.call) {
    return OutcomeUnknown("the client has given up on this write");
  }
  if (id.first_sent_ms <= forgotten_until_ms_) {
    return OutcomeUnknown(
        "the write was first sent too long ago to tell whether it took effect, or the servers' "
        "clocks disagree");
  }
  if (id.first_sent_ms > now_ms + kLifetimeMs) {
    return Incompatible("the write comes from the future; check the servers' clocks");
  }
  return std::vector<uint64_t>();
}

Status RetryRecords::Record(const WriteId& id, std::span<const uint64_t> positions, int64_t now_ms,
                            std::string& changes) const {
  ASSIGN_OR_RETURN(std::vector<uint64_t> done, Done(id, now_ms));
  done.insert(done.end(), positions.begin(), positions.end());
  std::ranges::sort(done);

  size_t dropped = 0;
  int64_t forgotten_until_ms = forgotten_until_ms_;
  for (const auto& [first_sent_ms, session] : by_age_) {
    const bool crowded = sessions_.size() - dropped > kMaxSessions;
    if (dropped == kMaxDroppedAtOnce || (!crowded && first_sent_ms >= now_ms - kLifetimeMs)) break;
    PutChange(changes, {KeyOf(session)});
    forgotten_until_ms = std::max(forgotten_until_ms, first_sent_ms);
    ++dropped;
  }
  if (dropped > 0) PutChange(changes, {KeyOf(""), Encode(0, forgotten_until_ms, {})});
  PutChange(changes, {KeyOf(id.session), Encode(id.call, id.first_sent_ms, done)});
  return {};
}

Status RetryRecords::Observe(const Change& change) {
  if (!change.key.starts_with(keys::kRetryPrefix)) return {};
  const std::string_view session = change.key.substr(keys::kRetryPrefix.size());
  if (const auto old = sessions_.find(session); old != sessions_.end()) {
    by_age_.erase({old->second.first_sent_ms, session});
    sessions_.erase(old);
  }
  if (!change.value) return {};

  Decoder in(*change.value);
  if (const uint8_t format = in.Byte(); format != kFormat) {
    return NewerFormat("a retry record", format, kFormat);
  }
  Entry entry{in.Varint(), in.Int64()};
  for (uint64_t position = 0; !in.done();) entry.done.push_back(position += in.Varint());
  if (!in.ok()) return Corruption("a retry record is damaged");
  if (session.empty()) {
    forgotten_until_ms_ = entry.first_sent_ms;
    return {};
  }
  const auto added = sessions_.emplace(session, std::move(entry)).first;
  by_age_.emplace(added->second.first_sent_ms, added->first);
  return {};
}

}  // namespace regiondb
