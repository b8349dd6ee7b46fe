// The workloads of `regiondb bench`, against a MongoDB on this machine.
#include <mongoc/mongoc.h>

#include "bench/program.h"

namespace regiondb::bench {
namespace {

template <auto kDestroy>
struct Destroy {
  void operator()(auto* object) const { kDestroy(object); }
};
using Document = std::unique_ptr<bson_t, Destroy<bson_destroy>>;
using Connection = std::unique_ptr<mongoc_client_t, Destroy<mongoc_client_destroy>>;

Status Check(bool ok, const bson_error_t& error) {
  return ok ? Status() : Unavailable("MongoDB: {}", error.message);
}

void AddFields(bson_t* document, const Record& record) {
  for (const auto& [name, value] : record.fields) {
    bson_append_utf8(document, name.c_str(), -1, value.data(), static_cast<int>(value.size()));
  }
}

Document WithId(const std::string& key) {
  return Document(BCON_NEW("_id", BCON_UTF8(key.c_str())));
}

class MongoSession : public Session {
 public:
  explicit MongoSession(Connection connection)
      : connection_(std::move(connection)),
        rows_(mongoc_client_get_collection(connection_.get(), "ycsb", "usertable")) {}

  Status Insert(std::span<const Record> records) override {
    std::vector<Document> owned;
    std::vector<const bson_t*> documents;
    for (const Record& record : records) {
      documents.push_back(owned.emplace_back(WithId(record.key)).get());
      AddFields(owned.back().get(), record);
    }
    return Check(mongoc_collection_insert_many(rows_.get(), documents.data(), documents.size(),
                                               unordered_.get(), nullptr, &failure_),
                 failure_);
  }

  Status Update(const Record& record) override {
    const Document fields(bson_new());
    AddFields(fields.get(), record);
    const Document update(BCON_NEW("$set", BCON_DOCUMENT(fields.get())));
    bson_t reply;
    const bool ok = mongoc_collection_update_one(rows_.get(), WithId(record.key).get(),
                                                 update.get(), unchecked_.get(), &reply, &failure_);
    bson_iter_t count;
    const bool changed =
        bson_iter_init_find(&count, &reply, "modifiedCount") && bson_iter_as_int64(&count) == 1;
    bson_destroy(&reply);
    RETURN_IF_ERROR(Check(ok, failure_));
    return changed ? Status() : Corruption("the update of row {} changed nothing", record.key);
  }

  Status Read(const std::vector<std::string>& keys, const Visit& visit) override {
    if (keys.size() > 1) return InvalidArgument("only load takes --batch here");
    return Find(WithId(keys.front()), just_one_, visit);
  }

  // One batch holds any short scan, and the cursor ends with it.
  Status Scan(const std::string& from, std::optional<uint64_t> limit, const Visit& visit) override {
    return Find(Document(BCON_NEW("_id", "{", "$gte", BCON_UTF8(from.c_str()), "}")),
                Document(BCON_NEW("sort", "{", "_id", BCON_INT32(1), "}", "limit",
                                  BCON_INT64(static_cast<int64_t>(limit.value_or(0))))),
                visit);
  }

 private:
  Status Find(const Document& filter, const Document& options, const Visit& visit) {
    const std::unique_ptr<mongoc_cursor_t, Destroy<mongoc_cursor_destroy>> cursor(
        mongoc_collection_find_with_opts(rows_.get(), filter.get(), options.get(), nullptr));
    for (const bson_t* document = nullptr; mongoc_cursor_next(cursor.get(), &document);) {
      std::string_view key;
      cells_.clear();
      bson_iter_t field;
      for (bson_iter_init(&field, document); bson_iter_next(&field);) {
        uint32_t size = 0;
        const char* text = bson_iter_utf8(&field, &size);
        const Cell cell{.qualifier = bson_iter_key(&field), .value = {text, size}};
        if (cell.qualifier == "_id") {
          key = cell.value;
        } else {
          cells_.push_back(cell);
        }
      }
      RETURN_IF_ERROR(visit(key, cells_));
    }
    return Check(!mongoc_cursor_error(cursor.get(), &failure_), failure_);
  }

  const Connection connection_;
  const std::unique_ptr<mongoc_collection_t, Destroy<mongoc_collection_destroy>> rows_;
  const Document unchecked_{BCON_NEW("validate", BCON_BOOL(false))};
  const Document unordered_{BCON_NEW("ordered", BCON_BOOL(false), "validate", BCON_BOOL(false))};
  const Document just_one_{BCON_NEW("limit", BCON_INT64(1), "singleBatch", BCON_BOOL(true))};
  std::vector<Cell> cells_;
  bson_error_t failure_{};
};

Result<std::string> RunCommand(mongoc_client_t* connection, const std::string& database,
                               const std::string& json) {
  bson_error_t error{};
  const Document command(
      bson_new_from_json(reinterpret_cast<const uint8_t*>(json.c_str()), -1, &error));
  RETURN_IF_ERROR(Check(command != nullptr, error));
  bson_t reply;
  const bool ok = mongoc_client_command_simple(connection, database.c_str(), command.get(), nullptr,
                                               &reply, &error);
  const std::unique_ptr<char, Destroy<bson_free>> text(
      bson_as_relaxed_extended_json(&reply, nullptr));
  bson_destroy(&reply);
  RETURN_IF_ERROR(Check(ok, error));
  return std::string(text.get());
}

Result<std::string> Main(const CommandLine& line) {
  ASSIGN_OR_RETURN(const auto port, line.Integer("port", 1, UINT16_MAX));
  if (!port) return InvalidArgument("--port is needed");
  mongoc_init();
  // Retryable writes would cost it a record for each.
  const std::string uri = fmt::format(
      "mongodb://127.0.0.1:{}/?directConnection=true&w=majority&journal=true&retryWrites=false",
      *port);
  const auto connect = [&] { return Connection(mongoc_client_new(uri.c_str())); };
  const std::vector<std::string>& words = line.words();
  if (words.size() == 3 && words[0] == "command") {
    return RunCommand(connect().get(), words[1], words[2]);
  }
  return MeasureWorkload(line, [&]() -> Result<std::unique_ptr<Session>> {
    Connection connection = connect();
    RETURN_IF_ERROR(RunCommand(connection.get(), "admin", R"({"ping":1})").status());
    return {std::make_unique<MongoSession>(std::move(connection))};
  });
}

}  // namespace
}  // namespace regiondb::bench

int main(int argc, char** argv) {
  using namespace regiondb;
  return bench::RunProgram(argc, argv, "usage: mongo-bench WORKLOAD | command DATABASE JSON",
                           bench::PlanOptions() + std::vector<Option>{{"port", "N", "on loopback"}},
                           bench::Main);
}
