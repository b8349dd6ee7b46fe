add_library(regiondb_cli STATIC
    backup_commands.cc balance_commands.cc bench_command.cc cluster_commands.cc command.cc
    copy_command.cc dispatch.cc events_command.cc export_command.cc import_command.cc interrupts.cc
    output.cc progress.cc recover_map_command.cc region_commands.cc row_commands.cc row_options.cc
    row_printer.cc scan_commands.cc snapshot_commands.cc split_plan.cc table_commands.cc
    index_commands.cc reshard_command.cc security_commands.cc user_commands.cc watch.cc
    backup/back_up.cc backup/manifest.cc backup/restore.cc backup/rows_file.cc
    copy/bookmark.cc copy/hbase_connection.cc copy/hbase_side.cc copy/local_side.cc copy/side.cc
    copy/transfer.cc
    files/field_roles.cc files/file_format.cc files/json_lines.cc files/key_file.cc files/layout.cc
    files/record_reader.cc files/row_source.cc files/table_file.cc files/table_writer.cc
    import/loader.cc import/new_table.cc import/repeat_counter.cc import/row_mapper.cc
    shell/completion.cc shell/line_editor.cc shell/shell.cc shell/words.cc)
regiondb_own_code(regiondb_cli)
regiondb_uses_framed_transport(copy/hbase_connection.cc)
target_link_libraries(regiondb_cli
    PUBLIC regiondb_table_options
    PRIVATE regiondb_hbase regiondb_ycsb nlohmann_json::nlohmann_json PkgConfig::libedit
            PkgConfig::xxhash ${SNAPPY_LIBRARY})

add_executable(regiondb-cli main.cc)
regiondb_own_code(regiondb-cli)
set_target_properties(regiondb-cli PROPERTIES OUTPUT_NAME regiondb)
target_link_libraries(regiondb-cli PRIVATE regiondb_cli)
regiondb_use_jemalloc(regiondb-cli)
