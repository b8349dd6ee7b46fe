add_executable(regiondb-cli
    balance_commands.cc bench_command.cc cluster_commands.cc command.cc copy_command.cc
    export_command.cc import_command.cc main.cc output.cc region_commands.cc row_commands.cc
    row_options.cc row_printer.cc scan_commands.cc split_plan.cc table_commands.cc
    copy/bookmark.cc copy/hbase_connection.cc copy/hbase_side.cc copy/local_side.cc copy/side.cc
    copy/transfer.cc
    files/file_format.cc files/json_lines.cc files/key_file.cc files/layout.cc
    files/record_reader.cc files/row_source.cc files/table_file.cc files/table_writer.cc)
regiondb_own_code(regiondb-cli)
set_target_properties(regiondb-cli PROPERTIES OUTPUT_NAME regiondb)
target_link_libraries(regiondb-cli
    PRIVATE regiondb_hbase regiondb_table_options regiondb_ycsb nlohmann_json::nlohmann_json)
regiondb_use_jemalloc(regiondb-cli)
