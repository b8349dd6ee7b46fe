add_library(regiondb_regionserver STATIC
    data_folder.cc flusher.cc master_link.cc parked_records.cc reconciler.cc region_server.cc
    region_service.cc replica.cc replica_set.cc
    query/region_calls.cc query/row_reader.cc query/scan_page.cc query/selection.cc
    replication/replica_log.cc replication/replica_state.cc replication/retry_records.cc
    split/rebuild.cc split/split_monitor.cc split/split_steps.cc split/survey.cc split/trimmer.cc
    storage/keys.cc storage/manifest_guard.cc storage/region_store.cc storage/replica_folder.cc
    storage/retention.cc storage/row_editor.cc storage/store_env.cc
    wal/wal.cc wal/wal_format.cc wal/wal_segments.cc)
regiondb_own_code(regiondb_regionserver)
target_link_libraries(regiondb_regionserver
    PUBLIC regiondb_process leveldb::leveldb
    PRIVATE PkgConfig::xxhash)

add_executable(regiondb-regionserver main.cc)
regiondb_own_code(regiondb-regionserver)
target_link_libraries(regiondb-regionserver PRIVATE regiondb_regionserver)
if(REGIONDB_JEMALLOC)
  find_library(JEMALLOC_LIBRARY jemalloc REQUIRED)
  target_link_libraries(regiondb-regionserver PRIVATE -Wl,--no-as-needed ${JEMALLOC_LIBRARY})
endif()
