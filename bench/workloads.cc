#include "bench/workloads.h"

#include <algorithm>
#include <cmath>

#include "common/errors.h"

namespace regiondb::bench {
namespace {

constexpr size_t kFields = 10;
constexpr size_t kFieldSize = 100;
constexpr uint64_t kBatchRows = 100;
constexpr double kZipfianExponent = 0.99;

// The row's key and the field's number, so that a read can be checked, then noise.
void PutField(Mutation& mutation, size_t field, uint64_t noise) {
  const char digit = static_cast<char>('0' + field);
  std::string value = mutation.row() + digit;
  for (std::minstd_rand letters(noise); value.size() < kFieldSize;) {
    value.push_back(static_cast<char>('0' + letters() % 64));
  }
  mutation.Put(std::string("f:field") + digit, value);
}

Mutation NewRow(uint64_t row) {
  Mutation mutation(Workloads::KeyOf(row));
  for (size_t field = 0; field < kFields; ++field) PutField(mutation, field, row * kFields + field);
  return mutation;
}

uint64_t VerifyAll(Scanner scanner) {
  uint64_t count = 0;
  std::string previous;
  for (const Row& row : scanner) {
    Workloads::Verify(row.key(), row.cells());
    if (row.key() <= previous) Corruption("row {} is out of order", row.key()).OrDie();
    previous = row.key();
    ++count;
  }
  return count;
}

}  // namespace

Workloads::Workloads(Table table, uint64_t rows) : table_(std::move(table)), rows_(rows) {
  double total = 0;
  for (uint64_t rank = 1; rank <= rows; ++rank) {
    popularity_.push_back(total += std::pow(rank, -kZipfianExponent));
  }
}

// Multiplying by an odd number scatters the rows without ever giving two the same key.
std::string Workloads::KeyOf(uint64_t row) {
  return fmt::format("user{:016x}", (row + 1) * 0x9E3779B97F4A7C15);
}

std::string Workloads::PopularKey(std::mt19937_64& random) const {
  const double draw = std::uniform_real_distribution(0.0, popularity_.back())(random);
  return KeyOf(std::ranges::lower_bound(popularity_, draw) - popularity_.begin());
}

void Workloads::Verify(std::string_view key, std::span<const Cell> cells) {
  bool right = cells.size() == kFields;
  for (const Cell& cell : cells) {
    right = right && cell.value.size() == kFieldSize && cell.value.starts_with(key) &&
            cell.value[key.size()] == cell.qualifier.back();
  }
  if (!right) Corruption("row {} is wrong", key).OrDie();
}

uint64_t Workloads::LoadBatch() {
  const uint64_t first = loaded_.fetch_add(kBatchRows);
  std::vector<Mutation> batch;
  for (uint64_t row = first; row < std::min(first + kBatchRows, rows_); ++row) {
    batch.push_back(NewRow(row));
  }
  for (const Status& status : table_.ApplyBatch(batch)) status.OrDie();
  return batch.size();
}

uint64_t Workloads::Read(std::mt19937_64& random) const {
  const Row row = *table_.Get(PopularKey(random));
  Verify(row.key(), row.cells());
  return 1;
}

uint64_t Workloads::Update(std::mt19937_64& random) const {
  Mutation mutation(PopularKey(random));
  const size_t field = random() % kFields;
  PutField(mutation, field, random());
  table_.Apply(mutation).OrDie();
  return 1;
}

uint64_t Workloads::ShortScan(std::mt19937_64& random) {
  if (random() % 20 == 0) {
    table_.Apply(NewRow(rows_ + inserted_++)).OrDie();
  } else if (VerifyAll(table_.Scan({.start = PopularKey(random), .limit = 1 + random() % 100})) ==
             0) {
    Corruption("a scan missed the row that it started at").OrDie();
  }
  return 1;
}

uint64_t Workloads::FullScan() const {
  const uint64_t count = VerifyAll(table_.Scan());
  if (count != rows_ + inserted_) Corruption("a full scan found {} rows", count).OrDie();
  return count;
}

}  // namespace regiondb::bench
