#pragma once

#include <functional>
#include <memory>

#include "common/process/settings.h"
#include "master/term.h"

namespace apache::thrift {
class TProcessor;
}

namespace regiondb {

// The term in office, or kUnavailable on a standby.
using TermSource = std::function<Result<std::shared_ptr<Term>>()>;

// Translates thrift/master.thrift to procedures run in the current term.
std::shared_ptr<apache::thrift::TProcessor> NewMasterService(const Settings& settings,
                                                             TermSource term);

}  // namespace regiondb
