add_library(regiondb_master STATIC
    catalog.cc cluster_state.cc journal.cc master.cc master_service.cc placement.cc prober.cc
    roster.cc term.cc
    balancer/assignment.cc balancer/auto_merge.cc balancer/balancer.cc balancer/layout.cc
    balancer/planner.cc balancer/required_moves.cc
    procedures/alter_table.cc procedures/create_table.cc procedures/drop_table.cc
    procedures/fail_over.cc procedures/merge_regions.cc procedures/move_region.cc
    procedures/namespaces.cc
    procedures/recover_table.cc procedures/replica_upkeep.cc procedures/server_roles.cc
    procedures/split_region.cc procedures/table_steps.cc procedures/truncate_table.cc)
regiondb_own_code(regiondb_master)
target_link_libraries(regiondb_master PUBLIC regiondb_process)

add_executable(regiondb-master main.cc)
regiondb_own_code(regiondb-master)
target_link_libraries(regiondb-master PRIVATE regiondb_master)
regiondb_use_jemalloc(regiondb-master)
