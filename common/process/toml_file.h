#pragma once

#include <toml++/toml.h>

#include "regiondb/status.h"

namespace regiondb {

// However it was saved: see TextInput.
Result<toml::table> ReadTomlFile(const std::string& path);

}  // namespace regiondb
