add_library(regiondb STATIC
    admin_audit.cc admin_changes.cc admin_compact.cc admin_moves.cc admin_queries.cc batch.cc
    buffered_writer.cc client.cc cluster.cc connection_pool.cc hot_spots.cc inspection.cc
    master_caller.cc mutation.cc pager.cc presplit.cc problems.cc retry.cc route_cache.cc row.cc
    row_cache.cc row_stream.cc scanner.cc sharded_counter.cc table.cc table_router.cc)
add_library(regiondb::regiondb ALIAS regiondb)
regiondb_own_code(regiondb)
target_compile_features(regiondb PUBLIC cxx_std_20)
target_include_directories(regiondb PUBLIC
    $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(regiondb PUBLIC regiondb_common)
