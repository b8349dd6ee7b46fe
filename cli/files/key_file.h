// Files of row keys, for pre-splitting. They hold one key a line, in the \xNN form.
#pragma once

#include <string>
#include <vector>

#include "common/command_line.h"

namespace regiondb::cli {

// Sorted, without blank lines and repeats.
Result<std::vector<std::string>> ReadSplitKeyFile(const std::string& path,
                                                  const std::string& encoding);

// The keys of a key file or of a file to import; of a very long one, a fair draw. Never empty.
Result<std::vector<std::string>> ReadKeySample(const std::string& path, const CommandLine& line);

}  // namespace regiondb::cli
