// A line of JSON for each admin action and each refusal in a secure cluster. Thread-safe.
#pragma once

#include <string>
#include <string_view>

#include "common/process/settings.h"

namespace regiondb {

// Before any thread starts. Without this, the lines go to the process's log.
Status OpenAuditLog(std::string path, const Settings::Log& settings);

// Of the current caller. Refusals past a few a second are only counted.
void Audit(std::string_view action, std::string_view subject, const Status& outcome);

}  // namespace regiondb
