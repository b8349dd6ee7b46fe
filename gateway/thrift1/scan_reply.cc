#include "gateway/thrift1/scan_reply.h"

namespace regiondb::gateway::thrift1 {
namespace {

namespace protocol = apache::thrift::protocol;

// The numbers are those of the fields in thrift/hbase1.thrift.
class Writer {
 public:
  Writer(protocol::TProtocol& out, bool sorted) : out_(out), sorted_(sorted) {}

  void WriteResult(const std::vector<Portion>& rows) {
    Struct([&] {
      Field(protocol::T_LIST, 0);
      out_.writeListBegin(protocol::T_STRUCT, rows.size());
      for (const Portion& row : rows) Struct([&] { WriteRow(row); });
    });
  }

 private:
  // Neither protocol writes anything for names, or at the end of a field or a container.
  template <typename Function>
  void Struct(Function write_fields) {
    out_.writeStructBegin("");
    write_fields();
    out_.writeFieldStop();
    out_.writeStructEnd();
  }

  void Field(protocol::TType type, int16_t id) { out_.writeFieldBegin("", type, id); }

  void WriteRow(const Portion& row) {
    Field(protocol::T_STRING, 1);
    out_.writeBinary(row.key());
    if (!sorted_) {
      Field(protocol::T_MAP, 2);
      out_.writeMapBegin(protocol::T_STRING, protocol::T_STRUCT, row.cells.size());
      for (const Cell& cell : row.cells) {
        WriteName(cell);
        WriteCell(cell);
      }
      return;
    }
    Field(protocol::T_LIST, 3);
    out_.writeListBegin(protocol::T_STRUCT, row.cells.size());
    for (const Cell& cell : row.cells) {
      Struct([&] {
        Field(protocol::T_STRING, 1);
        WriteName(cell);
        Field(protocol::T_STRUCT, 2);
        WriteCell(cell);
      });
    }
  }

  void WriteName(const Cell& cell) {
    bytes_.assign(cell.family).push_back(':');
    out_.writeBinary(bytes_.append(cell.qualifier));
  }

  void WriteCell(const Cell& cell) {
    Struct([&] {
      Field(protocol::T_STRING, 1);
      out_.writeBinary(bytes_.assign(cell.value));
      Field(protocol::T_I64, 2);
      out_.writeI64(cell.timestamp);
    });
  }

  protocol::TProtocol& out_;
  const bool sorted_;
  std::string bytes_;
};

}  // namespace

void WriteScanResult(const Scanners::Portions& found, protocol::TProtocol& out) {
  Writer(out, found.sorts_columns).WriteResult(found.portions);
}

}  // namespace regiondb::gateway::thrift1
