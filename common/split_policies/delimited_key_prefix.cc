// As `increasing`, but rows that agree up to a delimiter stay in one region.
#include "common/errors.h"
#include "common/split_policy.h"

namespace regiondb::split_policies {

SplitPolicy delimited_key_prefix() {
  return {
      .name = "delimited-key-prefix",
      .threshold = IncreasingThreshold,
      .boundary = [](const SplitSettings& settings,
                     std::string_view row) { return row.substr(0, row.find(settings.delimiter)); },
      .check = [](const SplitSettings& settings) -> Status {
        if (!settings.delimiter.empty()) return {};
        return InvalidArgument("the delimited-key-prefix policy needs a delimiter (--delimiter)");
      },
  };
}

}  // namespace regiondb::split_policies
