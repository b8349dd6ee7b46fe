#include "cli/copy/transfer.h"

#include <algorithm>
#include <future>

#include "common/errors.h"
#include "common/text.h"
#include "common/units.h"

namespace regiondb::cli {
namespace {

class Counter {
 public:
  void Add(const std::string& row, size_t cells) {
    counts.rows += row != last_row_ ? 1 : 0;
    counts.cells += cells;
    last_row_ = row;
  }

  CopyCounts counts;

 private:
  std::string last_row_;
};

// Steps through a reader's cells.
class CellCursor {
 public:
  explicit CellCursor(const Side::Reader& reader) : reader_(reader) {}

  // The first call finds the first cell.
  Status Advance() {
    if (valid() && ++cell_ < parts_[part_].cells.size()) return {};
    cell_ = 0;
    if (++part_ < parts_.size()) return {};
    part_ = 0;
    ASSIGN_OR_RETURN(parts_, reader_());
    return {};
  }

  bool valid() const { return !parts_.empty(); }
  const std::string& row() const { return parts_[part_].row; }
  const CopiedCell& cell() const { return parts_[part_].cells[cell_]; }

 private:
  const Side::Reader& reader_;
  Parts parts_;
  size_t part_ = 0;
  size_t cell_ = 0;
};

}  // namespace

Status CheckCanHold(const Shape& source, const Shape& target) {
  for (const Family& family : source.families) {
    const auto found = std::ranges::find(target.families, family.name, &Family::name);
    if (found == target.families.end())
      return InvalidArgument("it has no family {}", Quote(family.name));
    if (found->ttl != kForever && (family.ttl == kForever || found->ttl < family.ttl)) {
      return InvalidArgument("its family {} has a shorter TTL, {}; alter that after the copy",
                             Quote(family.name), FormatDuration(found->ttl));
    }
    if (found->versions < family.versions) {
      return InvalidArgument("its family {} keeps {}, and the source's keeps {}",
                             Quote(family.name), Plural(found->versions, "version"),
                             family.versions);
    }
  }
  return {};
}

Result<CopyCounts> CopyCells(const Side::Reader& source, Side& target,
                             const std::function<Status(const std::string& row)>& on_stored) {
  Counter counter;
  ASSIGN_OR_RETURN(Parts parts, source());
  while (!parts.empty()) {
    std::future<Status> stored = std::async(std::launch::async, [&] {
      RETURN_IF_ERROR(target.Write(parts));
      return on_stored(parts.back().row);
    });
    Result<Parts> next = source();
    RETURN_IF_ERROR(stored.get());
    for (const RowPart& part : parts) counter.Add(part.row, part.cells.size());
    ASSIGN_OR_RETURN(parts, std::move(next));
  }
  return counter.counts;
}

Result<CopyCounts> CompareCells(
    const Side::Reader& source, const Side::Reader& target,
    const std::function<void(const std::string& row, const std::string& how)>& on_difference) {
  CellCursor from(source);
  CellCursor to(target);
  RETURN_IF_ERROR(from.Advance());
  RETURN_IF_ERROR(to.Advance());
  Counter counter;
  std::string reported;
  while (from.valid() || to.valid()) {
    const std::strong_ordering order = !to.valid() ? std::strong_ordering::less
                                       : !from.valid()
                                           ? std::strong_ordering::greater
                                           : Order(from.row(), from.cell(), to.row(), to.cell());
    const CellCursor& first = std::is_gt(order) ? to : from;
    if (first.row() != reported && (std::is_neq(order) || from.cell().value != to.cell().value)) {
      const CopiedCell& cell = first.cell();
      reported = first.row();
      on_difference(reported, fmt::format("{} at {} {}", Quote(cell.family + ":" + cell.qualifier),
                                          cell.timestamp,
                                          std::is_eq(order)   ? "has another value"
                                          : std::is_lt(order) ? "is only in the source"
                                                              : "is only in the target"));
    }
    if (std::is_lteq(order)) {
      counter.Add(from.row(), 1);
      RETURN_IF_ERROR(from.Advance());
    }
    if (std::is_gteq(order)) RETURN_IF_ERROR(to.Advance());
  }
  return counter.counts;
}

}  // namespace regiondb::cli
