#include "regionserver/storage/row_editor.h"

#include <algorithm>
#include <utility>

#include "common/errors.h"
#include "common/feeds.h"
#include "common/hashing.h"
#include "common/index_entries.h"
#include "regionserver/storage/feed_keys.h"
#include "regionserver/storage/keys.h"
#include "regionserver/storage/row_value.h"

namespace regiondb {
namespace {

// A row or chunk larger than the first is cut into chunks of about the second.
constexpr size_t kMaxChunkSize = 8 * kKiB;
constexpr size_t kCutChunkSize = 4 * kKiB;

size_t SizeOf(const CellView& cell) {
  constexpr size_t kFraming = 8;
  return kFraming + cell.qualifier.size() + cell.value.size();
}

template <typename Iterator>
size_t SizeOf(Iterator first, Iterator last) {
  size_t size = 0;
  for (; first != last; ++first) size += SizeOf(*first);
  return size;
}

template <typename Iterator>
std::string Pack(RowValue::Kind kind, Iterator first, Iterator last) {
  std::string value = RowValue::Header(kind);
  value.reserve(value.size() + SizeOf(first, last));
  CellWriter writer(value);
  for (; first != last; ++first) writer.Add(*first);
  return value;
}

}  // namespace

RowEditor::RowEditor(std::string_view row, const RegionStore& store, const ChangeMap& pending,
                     const CellRules& rules, int64_t now_ms)
    : row_(row),
      head_key_(keys::Head(row)),
      store_(store),
      pending_(pending),
      rules_(rules),
      now_ms_(now_ms),
      retention_(rules, now_ms) {
  retention_.StartRow(row);
}

Status RowEditor::Apply(const Step& step) {
  RETURN_IF_ERROR(LoadHead());
  const ColumnName name = ColumnName::Parse(step.column);
  const Column column{name.family, name.qualifier.value_or("")};
  deleted_ |= step.kind != StepKind::kPut;
  switch (step.kind) {
    case StepKind::kPut:
      return Put(column, step);
    case StepKind::kDeleteRow:
      return step.timestamp ? DeleteColumnsIn(std::nullopt, step) : DeleteEverything();
    case StepKind::kDeleteFamily:
    case StepKind::kDeleteFamilyVersion:
      return DeleteColumnsIn(name.family, step);
    default:
      return DeleteFromColumn(column, step);
  }
}

Status RowEditor::Tidy(std::string_view family, std::string_view qualifier) {
  RETURN_IF_ERROR(LoadHead());
  deleted_ = true;
  return OpenColumn({family, qualifier}).status();
}

Result<std::optional<std::string_view>> RowEditor::NewestValue(std::string_view column) {
  RETURN_IF_ERROR(LoadHead());
  const ColumnName name = ColumnName::Parse(column);
  const Column key{name.family, name.qualifier.value_or("")};
  ASSIGN_OR_RETURN(const int32_t* const versions, OpenColumn(key));
  // An earlier step may have put a cell that has expired already.
  retention_.StartColumn(key.first);
  if (*versions == 0 || retention_.IsDead(*Newest(key))) return std::optional<std::string_view>();
  return std::optional(Newest(key)->value);
}

int64_t RowEditor::NewestTimestamp(std::string_view column) const {
  const ColumnName name = ColumnName::Parse(column);
  return Newest({name.family, name.qualifier.value_or("")})->timestamp;
}

Result<bool> RowEditor::HasCells() {
  RETURN_IF_ERROR(LoadHead());
  open_columns_.clear();  // Their counts may include dead cells.
  for (std::string from;;) {
    // A column's newest cell that is not dead is never surplus.
    DropDeadCells();
    if (!cells_.empty() || !partial_) return !cells_.empty();
    ASSIGN_OR_RETURN(const StoredChunk stored, NextChunk(from));
    RETURN_IF_ERROR(LoadChunks({stored.position, stored.position}));
    partial_ = stored.position != keys::kLastPosition;
    from = stored.position + '\0';
  }
}

std::string_view RowEditor::Keep(std::string_view bytes) {
  char* const copy = static_cast<char*>(arena_.allocate(bytes.size() + 1, 1));
  return {copy, bytes.copy(copy, bytes.size())};
}

Status RowEditor::LoadHead() {
  if (std::exchange(head_loaded_, true)) return {};
  if (const auto change = pending_.find(head_key_); change != pending_.end()) {
    head_ = change->second;
  } else {
    ASSIGN_OR_RETURN(head_, store_.Get(head_key_));
  }
  if (!head_) return {};
  ASSIGN_OR_RETURN(const RowValue head, RowValue::ParseHead(*head_));
  partial_ = head.kind == RowValue::kWideHead;
  RETURN_IF_ERROR(partial_ ? LoadIndexedColumns() : LoadCells(head.body));
  for (const Index& index : rules_.schema.indexes) entries_before_.push_back(EntryIn(index));
  return {};
}

Status RowEditor::LoadIndexedColumns() {
  for (const Index& index : rules_.schema.indexes) {
    for (const IndexColumn& column : index.columns) {
      const ColumnName name = ColumnName::Parse(column.column);
      RETURN_IF_ERROR(
          LoadChunks(keys::PositionsOfColumn(name.family, name.qualifier.value_or(""))));
    }
  }
  return {};
}

// By the cells that are stored, expired or not. So an entry goes in the write that removes its
// cell.
std::string RowEditor::EntryIn(const Index& index) const {
  const std::optional<std::string> values = EncodeValues(index, [this](const std::string& name) {
    const ColumnName parts = ColumnName::Parse(name);
    const Column column{parts.family, parts.qualifier.value_or("")};
    const auto newest = Newest(column);
    return In(column, newest) ? std::optional(newest->value) : std::nullopt;
  });
  return values ? EntryOf(*values, UserKey(rules_.schema.hashing, row_)) : "";
}

void RowEditor::NoteEntry(const Index& index, std::string_view entry, bool present,
                          std::string& out) const {
  if (entry.empty()) return;
  if (index.global) {
    return keys::OutboxRecord{keys::OutboxRecord::kEntry, index.id, entry, present ? "+" : "",
                              now_ms_}
        .AppendTo(out);
  }
  PutChange(out, {keys::IndexPrefix(index.id).append(entry),
                  present ? std::optional<std::string_view>("") : std::nullopt});
}

void RowEditor::NoteRowChanged(std::string& out) const {
  keys::OutboxRecord{keys::OutboxRecord::kRow, rules_.schema.reshard_id, row_, "", now_ms_}
      .AppendTo(out);
}

Status RowEditor::Announce(uint64_t feed, std::string& out) {
  if (const Index* index = FindIndex(rules_.schema, feed)) {
    RETURN_IF_ERROR(LoadHead());
    NoteEntry(*index, EntryIn(*index), true, out);
  } else if (feed == rules_.schema.reshard_id) {
    NoteRowChanged(out);
  }
  return {};
}

Status RowEditor::LoadCells(std::string_view packed) {
  CellReader reader(packed);
  while (reader.Next()) cells_.insert(cells_.end(), reader.cell());
  return reader.ok() ? Status() : Corruption("a stored row is damaged");
}

// A wide row always has a chunk at the last position, so there is one at or after any other.
Result<RowEditor::StoredChunk> RowEditor::NextChunk(std::string_view from) {
  const std::string target =
      head_key_ + std::string(from.empty() ? std::string_view("\0", 1) : from);
  if (!cursor_) cursor_ = store_.NewCursor(RegionStore::Caching::kCache);
  cursor_->Seek(target);
  while (cursor_->valid() && pending_.contains(cursor_->key())) cursor_->Next();
  RETURN_IF_ERROR(cursor_->status());

  auto change = pending_.lower_bound(target);
  while (change != pending_.end() && !change->second) ++change;
  const bool stored = cursor_->valid() && cursor_->key().starts_with(head_key_);
  if (change != pending_.end() && (!stored || change->first < cursor_->key())) {
    return StoredChunk{change->first.substr(head_key_.size()), *change->second};
  }
  if (!stored) return Corruption("a wide row has lost its last chunk");
  return StoredChunk{std::string(cursor_->key().substr(head_key_.size())), cursor_->value()};
}

Status RowEditor::LoadChunks(const KeyRange& positions) {
  for (std::string from = positions.start; partial_;) {
    ASSIGN_OR_RETURN(const StoredChunk stored, NextChunk(from));
    if (const auto [chunk, is_new] = chunks_.try_emplace(stored.position, stored.value); is_new) {
      ASSIGN_OR_RETURN(const RowValue value, RowValue::ParseChunk(chunk->second));
      RETURN_IF_ERROR(LoadCells(value.body));
    }
    if (stored.position >= positions.stop) break;
    from = stored.position + '\0';
  }
  return {};
}

// The last chunk stays even when it is empty, so it does not count against a row being all read.
Result<bool> RowEditor::HasEveryChunk() {
  for (std::string from;;) {
    ASSIGN_OR_RETURN(const StoredChunk stored, NextChunk(from));
    if (stored.position == keys::kLastPosition) {
      RETURN_IF_ERROR(LoadChunks({stored.position, stored.position}));
      return true;
    }
    if (!chunks_.contains(stored.position)) return false;
    from = stored.position + '\0';
  }
}

RowEditor::Cells::iterator RowEditor::Newest(const Column& column) const {
  return cells_.lower_bound({column.first, column.second, INT64_MAX});
}

bool RowEditor::In(const Column& column, Cells::iterator cell) const {
  return cell != cells_.end() && cell->SameColumn({column.first, column.second});
}

Result<int32_t*> RowEditor::OpenColumn(const Column& column) {
  const auto [entry, is_new] = open_columns_.try_emplace(column, 0);
  int32_t* versions = &entry->second;
  if (!is_new) return versions;
  if (partial_) RETURN_IF_ERROR(LoadChunks(keys::PositionsOfColumn(column.first, column.second)));
  retention_.StartColumn(column.first);
  for (auto cell = Newest(column); In(column, cell);) {
    const bool kept = retention_.Keeps(*cell);
    *versions += kept ? 1 : 0;
    cell = kept ? std::next(cell) : cells_.erase(cell);
  }
  return versions;
}

Status RowEditor::Put(const Column& column, const Step& step) {
  ASSIGN_OR_RETURN(int32_t* const versions, OpenColumn(column));
  const Family& family = *rules_.schema.FindFamily(column.first);
  CellView cell{column.first, column.second, step.timestamp.value_or(now_ms_), step.value,
                rules_.schema.version};
  if (!step.timestamp && *versions > 0) {
    // With one version a tie replaces, so a busy column's timestamp does not outrun the clock.
    const int64_t newest = Newest(column)->timestamp;
    const bool after = family.versions > 1 && newest < INT64_MAX - 1;
    cell.timestamp = std::max(now_ms_, newest + (after ? 1 : 0));
  }
  const bool replaced = cells_.erase(cell) > 0;
  cells_.insert(cell);
  if (replaced) return {};
  if (*versions < family.versions) {
    ++*versions;
  } else {
    cells_.erase(std::prev(cells_.upper_bound({column.first, column.second, 0})));
  }
  return {};
}

Status RowEditor::DeleteFromColumn(const Column& column, const Step& step) {
  ASSIGN_OR_RETURN(int32_t* const versions, OpenColumn(column));
  auto cell = cells_.lower_bound({column.first, column.second, step.timestamp.value_or(INT64_MAX)});
  const bool one =
      step.kind == StepKind::kDeleteVersion || step.kind == StepKind::kDeleteFamilyVersion;
  while (In(column, cell)) {
    if (one && cell->timestamp != step.timestamp.value_or(cell->timestamp)) break;
    cell = cells_.erase(cell);
    --*versions;
    if (one) break;
  }
  return {};
}

Status RowEditor::DeleteColumnsIn(std::optional<std::string_view> family, const Step& step) {
  RETURN_IF_ERROR(LoadChunks(family ? keys::PositionsOfFamily(*family)
                                    : KeyRange{"", std::string(keys::kLastPosition)}));
  auto cell = Newest({family.value_or(""), ""});
  while (cell != cells_.end() && cell->family == family.value_or(cell->family)) {
    const Column column{cell->family, cell->qualifier};
    RETURN_IF_ERROR(DeleteFromColumn(column, step));
    cell = cells_.upper_bound({column.first, column.second, 0});
  }
  return {};
}

// Needs only the chunks' positions, so a row of any size can be deleted in little memory.
Status RowEditor::DeleteEverything() {
  for (std::string from; partial_;) {
    ASSIGN_OR_RETURN(const StoredChunk stored, NextChunk(from));
    chunks_.try_emplace(stored.position);
    partial_ = stored.position != keys::kLastPosition;
    from = stored.position + '\0';
  }
  cells_.clear();
  open_columns_.clear();
  return {};
}

void RowEditor::DropDeadCells() {
  std::erase_if(cells_, [this](const CellView& cell) {
    retention_.StartColumn(cell.family);
    return retention_.IsDead(cell);
  });
}

Status RowEditor::Finish(uint64_t nonce, std::string& out) {
  if (!head_loaded_) return {};
  RETURN_IF_ERROR(WriteRow(nonce, out));
  const std::vector<Index>& indexes = rules_.schema.indexes;
  entries_before_.resize(indexes.size());
  for (size_t i = 0; i < indexes.size(); ++i) {
    const std::string entry = EntryIn(indexes[i]);
    if (entry == entries_before_[i]) continue;
    NoteEntry(indexes[i], entries_before_[i], false, out);
    NoteEntry(indexes[i], entry, true, out);
  }
  if (rules_.schema.reshard_id != 0) NoteRowChanged(out);
  return {};
}

Status RowEditor::WriteRow(uint64_t nonce, std::string& out) {
  DropDeadCells();
  const bool small = SizeOf(cells_.begin(), cells_.end()) <= kMaxChunkSize;
  if (partial_ && deleted_ && small) {
    ASSIGN_OR_RETURN(const bool complete, HasEveryChunk());
    partial_ = !complete;
    DropDeadCells();
  }

  if (partial_ || SizeOf(cells_.begin(), cells_.end()) > kMaxChunkSize) {
    std::string head = RowValue::Header(RowValue::kWideHead);
    PutFixed64(head, nonce);
    PutChange(out, {head_key_, head});
    if (!partial_) chunks_.try_emplace(std::string(keys::kLastPosition));
    WriteChunks(out);
    return {};
  }
  for (const auto& [position, value] : chunks_) PutChange(out, {head_key_ + position});
  if (!cells_.empty()) {
    PutChange(out, {head_key_, Pack(RowValue::kWhole, cells_.begin(), cells_.end())});
  } else if (head_) {
    PutChange(out, {head_key_});
  }
  return {};
}

void RowEditor::WriteChunks(std::string& out) {
  auto first = cells_.begin();
  for (const auto& [position, stored] : chunks_) {
    auto last = first;
    while (last != cells_.end() && keys::Position(*last) <= position) ++last;
    if (SizeOf(first, last) > kMaxChunkSize) {
      // Cut pieces off the front; the last keeps the chunk's position. A large cell ends up alone.
      size_t size = 0;
      for (auto cell = first; cell != last; size += SizeOf(*cell++)) {
        if (cell == first || size + SizeOf(*cell) <= kCutChunkSize) continue;
        WriteChunk(keys::Position(*std::prev(cell)), first, cell, out);
        first = cell;
        size = 0;
      }
    }
    WriteChunk(position, first, last, out);
    first = last;
  }
}

void RowEditor::WriteChunk(std::string_view position, Cells::iterator first, Cells::iterator last,
                           std::string& out) {
  const std::string key = head_key_ + std::string(position);
  if (first == last && position != keys::kLastPosition) return PutChange(out, {key});
  const std::string value = Pack(RowValue::kChunk, first, last);
  const auto stored = chunks_.find(position);
  if (stored == chunks_.end() || stored->second != value) PutChange(out, {key, value});
}

}  // namespace regiondb
