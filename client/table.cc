#include "regiondb/table.h"

#include "client/batch.h"
#include "client/row_decoder.h"
#include "client/scanner_impl.h"
#include "common/errors.h"
#include "common/hashing.h"
#include "regiondb/bytes.h"

namespace regiondb {

namespace {

// Sums what `work` makes of each stored range of the rows. If the table turns out to have been
// replaced by one that is hashed otherwise, it starts again.
template <typename Work>
Result<uint64_t> SumOverBuckets(const TableRouter& router, const KeyRange& rows, Work work) {
  while (true) {
    const std::shared_ptr<const Hashing> hashing = router.hashing();
    uint64_t sum = 0;
    Status status;
    for (const KeyRange& range :
         rows == KeyRange() ? std::vector{rows} : StoredRanges(*hashing, rows)) {
      if (status.ok()) status = work(hashing, range, sum);
    }
    if (status.ok()) return sum;
    if (status.code() != StatusCode::kWrongRegion) return status;
  }
}

}  // namespace

const std::string& Table::name() const { return router_->name(); }

Result<std::vector<Row>> Table::GetRows(std::span<const std::string_view> rows,
                                        const ReadOptions& options) const {
  std::vector<Operation> gets;
  gets.reserve(rows.size());
  for (const std::string_view row : rows) gets.push_back({gets.size(), row});
  std::vector<Row> found(rows.size());
  const auto on_outcome = [&](size_t position, const Outcome& outcome, bool stale) -> Status {
    const std::string_view key = rows[position];
    if (outcome.kind == OutcomeKind::kTooWide) {
      const KeyRange only = KeyRange::Only(key);
      ASSIGN_OR_RETURN(std::optional<Row> row,
                       Scan({.start = only.start, .stop = only.stop, .read = options}).Next());
      if (row) {
        found[position] = std::move(*row);
        return {};
      }
    }
    ASSIGN_OR_RETURN(found[position], RowDecoder::Decode(key, std::string(outcome.bytes),
                                                         /*continues=*/false, stale));
    return {};
  };
  const std::string selection = EncodeReadOptions(options);
  for (const Status& status : RunBatch(*router_,
                                       {.operations = gets,
                                       .selection = selection,
                                       .allow_stale = options.allow_stale,
                                       .on_outcome = on_outcome},
                                       timeout_)) {
    RETURN_IF_ERROR(status);
  }
  return found;
}

Result<Row> Table::Get(std::string_view row, const ReadOptions& options) const {
  ASSIGN_OR_RETURN(std::vector<Row> rows, GetRows({&row, 1}, options));
  return std::move(rows.front());
}

Result<std::vector<Row>> Table::MultiGet(const std::vector<std::string>& rows,
                                         const ReadOptions& options) const {
  return GetRows(std::vector<std::string_view>(rows.begin(), rows.end()), options);
}

Status Table::Put(std::string_view row, std::string_view column, std::string_view value) const {
  return Apply(Mutation(row).Put(column, value));
}

Status Table::Delete(std::string_view row) const { return Apply(Mutation(row).DeleteRow()); }

Status Table::Apply(const Mutation& mutation) const { return ApplyBatch({&mutation, 1}).front(); }

Result<std::vector<std::string>> Table::Mutate(const Mutation& mutation) const {
  std::vector<std::string> values;
  const auto on_outcome = [&](size_t /*position*/, const Outcome& outcome, bool /*stale*/) {
    if (outcome.kind == OutcomeKind::kDoneWithoutValues) {
      return OutcomeUnknown(
          "the change was made, but the values that it made were lost on the way");
    }
    Decoder in(outcome.bytes);
    while (!in.done()) values.emplace_back(in.Bytes());
    return in.ok() ? Status() : MalformedReply();
  };
  const Operation operation{0, mutation.row_, mutation.steps_};
  const Batch batch{.operations = {&operation, 1}, .writes = true, .on_outcome = on_outcome};
  RETURN_IF_ERROR(RunBatch(*router_, batch, timeout_).front());
  return values;
}

Result<int64_t> Table::Increment(std::string_view row, std::string_view column,
                                 int64_t amount) const {
  ASSIGN_OR_RETURN(const auto values, Mutate(Mutation(row).Increment(column, amount)));
  if (values.size() != 1) return MalformedReply();
  return DecodeInt64(values.front());
}

Status Table::Append(std::string_view row, std::string_view column, std::string_view suffix) const {
  return Apply(Mutation(row).Append(column, suffix));
}

std::vector<Status> Table::ApplyBatch(std::span<const Mutation> mutations) const {
  std::vector<Operation> operations;
  operations.reserve(mutations.size());
  for (const Mutation& mutation : mutations) {
    operations.push_back({operations.size(), mutation.row_, mutation.steps_});
  }
  return RunBatch(*router_, {.operations = operations, .writes = true}, timeout_);
}

Scanner Table::Scan(const ScanOptions& options) const {
  return Scanner(std::make_unique<Scanner::Impl>(router_, timeout_, options));
}

Result<uint64_t> Table::Count(const ScanOptions& options) const {
  return SumOverBuckets(
      *router_, RowsOf(options),
      [&](const auto& hashing, const KeyRange& range, uint64_t& count) -> Status {
        ScanOptions rest = options;
        if (rest.limit) *rest.limit -= count;
        for (Pager pager(router_, timeout_, rest, Pager::Mode::kCount, hashing, range);
             !pager.done();) {
          ASSIGN_OR_RETURN(const wire::ScanReply page, pager.Fetch());
          count += page.whole_rows;
        }
        return {};
      });
}

Result<uint64_t> Table::DeleteRange(const KeyRange& rows) const {
  return SumOverBuckets(
      *router_, rows, [&](const auto& hashing, const KeyRange& range, uint64_t& count) -> Status {
        for (std::optional<std::string> from = range.start; from;) {
          std::optional<std::string> next = from;
          const auto on_outcome = [&](size_t /*position*/, const Outcome& outcome, bool /*stale*/) {
            // A retry may not be told where a very long key left off. The same step then finds it.
            if (outcome.kind == OutcomeKind::kDoneWithoutValues) return Status();
            std::optional<RangeStep> step = RangeStep::Decode(outcome.bytes);
            if (!step) return MalformedReply();
            count += step->deleted;
            next = step->rest.empty() ? std::nullopt : std::optional(std::move(step->rest));
            return Status();
          };
          const Operation step{0, *from, range.stop};
          const Batch batch{.operations = {&step, 1},
                            .writes = true,
                            .range_hashing = hashing.get(),
                            .on_outcome = on_outcome};
          RETURN_IF_ERROR(RunBatch(*router_, batch, timeout_).front());
          from = std::move(next);
        }
        return {};
      });
}

}  // namespace regiondb
