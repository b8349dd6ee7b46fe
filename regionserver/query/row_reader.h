#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "regionserver/query/selection.h"
#include "regionserver/storage/region_store.h"
#include "regionserver/storage/retention.h"

namespace regiondb {

// Turns stored rows into the packed cells that one read returns. Its arguments must outlive it.
class RowReader {
 public:
  // A row, or as much of a wide one as fitted. The views last until the reader's next call, or
  // until the cursor moves.
  struct Piece {
    std::string_view cells;
    std::string_view resume_at;  // The position of the first cell left out, if any was.
    uint64_t examined = 0;       // Stored bytes read.
  };

  RowReader(const CellRules& rules, const Selection& selection, int64_t now_ms)
      : selection_(selection), retention_(rules, now_ms) {}

  // Reads the row whose head the cursor is on, from position `from` (empty: its start). It stops
  // within a wide row once it has `max_bytes`, and leaves the cursor somewhere in the row.
  Result<Piece> Read(Cursor& cursor, std::string_view row, std::string_view from,
                     uint64_t max_bytes);

  // Reads one row by its key. A row that is not wide takes one lookup, helped by the bloom filter.
  Result<Piece> Get(const RegionStore& store, std::string_view row, uint64_t max_bytes);

 private:
  void StartRow(std::string_view row, std::string_view from);
  Result<Piece> ReadWhole(std::string_view packed);
  Status ReadChunks(Cursor& cursor, uint64_t max_bytes);
  Status ReadCells(std::string_view packed, uint64_t max_bytes);
  bool Wants(const CellView& cell);
  Piece piece() const { return {cells_, resume_at_, examined_}; }

  const Selection& selection_;
  Retention retention_;

  std::optional<std::string> fetched_;
  std::string cells_;
  std::optional<CellWriter> writer_;
  std::string skip_below_;
  std::string resume_at_;
  uint64_t examined_ = 0;

  // The column being read. These are copies, since it may span chunks.
  std::string family_;
  std::string qualifier_;
  int32_t versions_wanted_ = 0;
};

}  // namespace regiondb
