#include <algorithm>

#include "client/scanner_impl.h"
#include "common/errors.h"
#include "common/hashing.h"
#include "common/units.h"

namespace regiondb {
namespace {

constexpr size_t kParallelFetches = 16;
// However many buckets there are, they share about this many full pages of memory.
constexpr size_t kPagesPerScan = 8;
constexpr size_t kLeastPageSize = 8 * kKiB;

}  // namespace

void Scanner::Impl::Open() {
  KeyRange rows = RowsOf(options_);
  if (!last_key_.empty()) {
    rows =
        rows.Intersect(options_.reverse ? KeyRange{"", last_key_} : KeyRange{last_key_ + '\0', ""});
  }
  const std::shared_ptr<const Hashing> hashing = router_->hashing();
  const std::vector<KeyRange> ranges = StoredRanges(*hashing, rows);
  ScanOptions each = options_;
  if (ranges.size() > kPagesPerScan) {
    each.page_size = std::max(each.page_size / ranges.size() * kPagesPerScan,
                              std::min(each.page_size, kLeastPageSize));
  }
  for (const KeyRange& range : ranges) {
    streams_.push_back(std::make_unique<RowStream>(router_, timeout_, each, hashing, range,
                                                   ranges.size() <= kParallelFetches));
    due_.push_back(streams_.back().get());
  }
  open_ = true;
}

void Scanner::Impl::Close() {
  for (const auto& stream : streams_) stream->Cancel();
  heads_.clear();
  due_.clear();
  streams_.clear();
  open_ = false;
}

Result<std::optional<Row>> Scanner::Impl::Merge() {
  if (streams_.size() == 1) return streams_.front()->Next();
  const auto is_later = [this](const Head& a, const Head& b) {
    return options_.reverse ? a.first.key() < b.first.key() : a.first.key() > b.first.key();
  };
  for (; !due_.empty(); due_.pop_back()) {
    // Only at the start are there several.
    for (size_t i = 2; i <= std::min(due_.size(), kParallelFetches); ++i)
      due_[due_.size() - i]->Prefetch();
    ASSIGN_OR_RETURN(std::optional<Row> row, due_.back()->Next());
    if (!row) continue;
    heads_.emplace_back(std::move(*row), due_.back());
    std::ranges::push_heap(heads_, is_later);
  }
  if (heads_.empty()) return std::optional<Row>();
  std::ranges::pop_heap(heads_, is_later);
  Head first = std::move(heads_.back());
  heads_.pop_back();
  due_.push_back(first.second);
  return std::optional(std::move(first.first));
}

Result<std::optional<Row>> Scanner::Impl::Next() {
  while (options_.limit != 0U) {
    if (!open_) Open();
    Result<std::optional<Row>> row = Merge();
    if (row.status().code() == StatusCode::kWrongRegion) {
      Close();
      continue;
    }
    if (row.ok() && *row) {
      last_key_ = (*row)->key();
      if (options_.limit && !(*row)->continues()) --*options_.limit;
    }
    return row;
  }
  return std::optional<Row>();
}

Scanner::Scanner(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Scanner::Scanner(Scanner&&) noexcept = default;
Scanner& Scanner::operator=(Scanner&&) noexcept = default;
Scanner::~Scanner() = default;

Result<std::optional<Row>> Scanner::Next() { return impl_->Next(); }

Scanner::Iterator& Scanner::Iterator::operator++() {
  Result<std::optional<Row>> next = scanner_->Next();
  if (!next.ok()) throw ScanError(next.status());
  row_ = *std::move(next);
  return *this;
}

}  // namespace regiondb
