#include "tests/simulation/world.h"

namespace regiondb::sim {

void World::After(Time delay, Action action) { events_.emplace(now_ + delay, std::move(action)); }

bool World::RunUntil(Time limit, const std::function<bool()>& done) {
  constexpr Time kCheckInterval = 100 * kMs;
  for (Time next_check = now_; !events_.empty() && events_.begin()->first <= limit;) {
    auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
    if (!done || now_ < next_check) continue;
    if (done()) return true;
    next_check = now_ + kCheckInterval;
  }
  now_ = limit;
  return false;
}

Time World::Lag(Time usual) {
  return OneIn(fault_odds) ? Between(0, 100 * usual) : Between(usual / 4, 2 * usual);
}

void World::Send(Host from, Host to, const Action& arrive) {
  if (IsCut(from, to) || OneIn(10 * fault_odds)) return;
  const auto late = [this] { return Between(0, OneIn(2) ? 300 * kMs : kLatest); };
  if (OneIn(fault_odds)) After(late(), arrive);
  After(OneIn(10 * fault_odds) ? late() : Lag(kMs), arrive);
}

void World::Mend(Host from, Host to) {
  if (const auto cut = cuts_.find({from, to}); cut != cuts_.end()) cuts_.erase(cut);
}

}  // namespace regiondb::sim
