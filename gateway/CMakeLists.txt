add_library(regiondb_gateway STATIC
    backend.cc call_room.cc compactor.cc gateway.cc hbase_rules.cc open_scan.cc scanners.cc
    table_admin.cc templates.cc
    connection/client_socket.cc connection/conversation.cc connection/reply_writer.cc
    connection/request_reader.cc
    thrift1/scan_reply.cc thrift1/service.cc thrift1/translate.cc
    thrift2/service.cc thrift2/translate.cc)
regiondb_own_code(regiondb_gateway)
target_link_libraries(regiondb_gateway
    PUBLIC regiondb_hbase regiondb_process regiondb_table_options
    PRIVATE PkgConfig::tomlplusplus)

add_executable(regiondb-gateway main.cc)
regiondb_own_code(regiondb-gateway)
target_link_libraries(regiondb-gateway PRIVATE regiondb_gateway)
regiondb_use_jemalloc(regiondb-gateway)
