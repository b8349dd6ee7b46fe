#include "cli/copy/side.h"

#include <tuple>

namespace regiondb::cli {

std::strong_ordering Order(std::string_view row_a, const CopiedCell& a, std::string_view row_b,
                           const CopiedCell& b) {
  return std::tie(row_a, a.family, a.qualifier, b.timestamp) <=>
         std::tie(row_b, b.family, b.qualifier, a.timestamp);
}

uint64_t SizeOf(const CopiedCell& cell) {
  return Cell{cell.family, cell.qualifier, cell.timestamp, cell.value}.size();
}

uint64_t SizeOf(const RowPart& part) {
  uint64_t size = part.row.size();
  for (const CopiedCell& cell : part.cells) size += SizeOf(cell);
  return size;
}

}  // namespace regiondb::cli
