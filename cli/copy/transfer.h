// Copying and comparing, in either direction.
#pragma once

#include "cli/copy/side.h"

namespace regiondb::cli {

struct CopyCounts {
  uint64_t rows = 0;
  uint64_t cells = 0;
};

// Whether the target can take the source's cells as they are.
Status CheckCanHold(const Shape& source, const Shape& target);

// `on_stored` is told of each row up to which everything is stored; that row itself may be in part.
Result<CopyCounts> CopyCells(const Side::Reader& source, Side& target,
                             const std::function<Status(const std::string& row)>& on_stored);

// `on_difference` is told of each row that differs, and of how it first does. It counts the source.
Result<CopyCounts> CompareCells(
    const Side::Reader& source, const Side::Reader& target,
    const std::function<void(const std::string& row, const std::string& how)>& on_difference);

}  // namespace regiondb::cli
