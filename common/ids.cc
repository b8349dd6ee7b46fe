#include "common/ids.h"

#include <random>

namespace regiondb {

uint64_t RandomId() {
  thread_local std::random_device entropy;
  return std::uniform_int_distribution<uint64_t>(1)(entropy);
}

std::string NewUuid() { return fmt::format("{:016x}{:016x}", RandomId(), RandomId()); }

}  // namespace regiondb
