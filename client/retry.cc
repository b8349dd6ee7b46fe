#include "client/retry.h"

#include <thread>

#include "common/errors.h"
#include "common/ids.h"
#include "common/units.h"

namespace regiondb {
namespace {

constexpr Millis kMaxAttempt{5000};
constexpr Millis kMaxPause{100};
// An attempt with less time than this would time out, and hide the real reason for the failure.
constexpr Millis kMinAttempt{20};

}  // namespace

bool IsPassing(const Status& status) {
  const StatusCode code = status.code();
  return code == StatusCode::kWrongRegion || code == StatusCode::kBusy ||
         code == StatusCode::kUnavailable;
}

Millis Retry::AttemptTimeout() const { return std::min(Remaining(deadline_), kMaxAttempt); }

bool Retry::Pause() {
  // Spread out, so that clients that failed together do not return together.
  const Millis jitter(pause_.count() > 0 ? RandomId() % pause_.count() : 0);
  std::this_thread::sleep_until(std::min(After((pause_ + jitter) / 2), deadline_));
  pause_ = std::clamp(2 * pause_, Millis(2), kMaxPause);
  return Remaining(deadline_) > std::clamp(timeout_ / 10, Millis(0), kMinAttempt);
}

void Retry::NoteReason(Status& reason, const Status& latest) const {
  if (reason.ok() || Remaining(deadline_) > kMinAttempt) reason = latest;
}

Status Retry::GiveUp(const Status& last, bool uncertain) const {
  if (last.code() == StatusCode::kOutcomeUnknown) return last;
  const std::string cause = IsPassing(last) ? fmt::format("gave up after {}: {}",
                                                          FormatDuration(timeout_), last.message())
                                            : last.message();
  if (uncertain) return OutcomeUnknown("{}; the change may or may not have been made", cause);
  return {IsPassing(last) ? StatusCode::kDeadlineExceeded : last.code(), cause};
}

}  // namespace regiondb
