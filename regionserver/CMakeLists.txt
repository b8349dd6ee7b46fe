add_library(regiondb_regionserver STATIC
    audit.cc data_folder.cc flusher.cc guarded_service.cc map_saver.cc master_link.cc orders.cc
    pacer.cc reconciler.cc region_server.cc region_service.cc replica.cc replica_requests.cc
    replica_set.cc replica_stream.cc scrubber.cc server_metrics.cc wal_keeper.cc
    feeds/backfill.cc feeds/courier.cc feeds/feeder.cc feeds/shipment.cc
    fork/fork_steps.cc load/hot_rows.cc load/quotas.cc load/traffic_meter.cc load/traffic_pattern.cc
    merge/merge_build.cc merge/merge_steps.cc
    peers/copy_lane.cc peers/entry_lanes.cc peers/inbox.cc peers/lane.cc peers/lease_lane.cc
    peers/replicator.cc
    query/cell_walker.cc query/index_page.cc query/page_summary.cc
    query/region_calls.cc query/row_mutations.cc
    query/row_reader.cc query/scan_page.cc query/selection.cc
    reclaim/rebuild.cc reclaim/reclaimer.cc reclaim/sweep.cc reclaim/sweeper.cc
    replication/agenda.cc replication/leadership.cc replication/messages.cc replication/protocol.cc
    replication/replica_log.cc replication/replica_state.cc replication/retry_records.cc
    split/split_monitor.cc split/split_steps.cc split/survey.cc
    storage/disk_shelf.cc storage/fast_crc.cc storage/feed_keys.cc storage/job_pool.cc
    storage/keys.cc
    storage/leveldb_store.cc storage/manifest_guard.cc storage/replica_folder.cc
    storage/retention.cc storage/row_editor.cc storage/store_env.cc storage/table_files.cc
    storage/value_cache.cc
    wal/disk_wal.cc wal/wal_format.cc wal/wal_segments.cc)
regiondb_own_code(regiondb_regionserver)
target_link_libraries(regiondb_regionserver
    PUBLIC regiondb regiondb_process ${LEVELDB_ARCHIVE} ${SNAPPY_LIBRARY}
    PRIVATE PkgConfig::xxhash ${ISAL_LIBRARY})
# LevelDB is linked statically so that storage/fast_crc.cc can replace leveldb::crc32c::Extend.
set(crc _ZN7leveldb6crc32c6ExtendEjPKcm)
target_link_options(regiondb_regionserver INTERFACE LINKER:--wrap=${crc},--undefined=__wrap_${crc})

add_executable(regiondb-regionserver main.cc)
regiondb_own_code(regiondb-regionserver)
target_link_libraries(regiondb-regionserver PRIVATE regiondb_regionserver)
regiondb_use_jemalloc(regiondb-regionserver)
