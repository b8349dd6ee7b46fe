#include "bench/gateway_reads.h"

#include <thrift/protocol/TBinaryProtocol.h>
#include <thrift/transport/TBufferTransports.h>
#include <thrift/transport/TSocket.h>

#include "common/rpc/transport.h"
#include "wire/Hbase.h"
#include "wire/THBaseService.h"

namespace regiondb::bench {
namespace {

namespace transport = apache::thrift::transport;

template <typename Stub>
std::shared_ptr<Stub> Connect(const std::string& address) {
  constexpr uint32_t kBufferSize = 8192;
  const HostPort server = *HostPort::Parse(address);
  const auto buffered = std::make_shared<transport::TBufferedTransport>(
      std::make_shared<transport::TSocket>(server.host, server.port), kBufferSize);
  buffered->open();
  return std::make_shared<Stub>(
      std::make_shared<apache::thrift::protocol::TBinaryProtocolT<transport::TBufferBase>>(
          buffered));
}

void Verify(const std::string& key, const hbase1::TRowResult& row) {
  std::vector<Cell> cells;
  cells.reserve(row.columns.size());
  for (const auto& [column, cell] : row.columns) cells.push_back({"", column, 0, cell.value});
  Workloads::Verify(key, cells);
}

}  // namespace

Operation NewThrift1Reader(const GatewayInfo& gateway, const Workloads& work) {
  return [&work, stub = Connect<hbase1::HbaseClient>(gateway.address)](std::mt19937_64& random) {
    const std::string key = work.PopularKey(random);
    std::vector<hbase1::TRowResult> rows;
    stub->getRow(rows, work.table_name(), key, {});
    Verify(key, rows.at(0));
    return 1;
  };
}

Operation NewThrift2Reader(const GatewayInfo& gateway, const Workloads& work) {
  return [&work, stub = Connect<hbase2::THBaseServiceClient>(gateway.thrift2_address)](
             std::mt19937_64& random) {
    hbase2::TGet get;
    get.row = work.PopularKey(random);
    hbase2::TResult row;
    stub->get(row, work.table_name(), get);
    std::vector<Cell> cells;
    cells.reserve(row.columnValues.size());
    for (const auto& cell : row.columnValues) cells.push_back({"", cell.qualifier, 0, cell.value});
    Workloads::Verify(get.row, cells);
    return 1;
  };
}

Operation NewThrift1Scanner(const GatewayInfo& gateway, const Workloads& work) {
  return
      [&work, stub = Connect<hbase1::HbaseClient>(gateway.address)](std::mt19937_64& /*random*/) {
        constexpr int32_t kRowsPerCall = 1000;
        const int32_t scanner = stub->scannerOpen(work.table_name(), "", {}, {});
        uint64_t count = 0;
        std::vector<hbase1::TRowResult> rows;
        do {
          stub->scannerGetList(rows, scanner, kRowsPerCall);
          for (const hbase1::TRowResult& row : rows) Verify(row.row, row);
          count += rows.size();
        } while (!rows.empty());
        stub->scannerClose(scanner);
        return count;
      };
}

}  // namespace regiondb::bench
