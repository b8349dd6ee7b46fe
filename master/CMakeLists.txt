# The web page's files are compiled in, so that the master needs nothing beside it.
set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")
file(GLOB assets CONFIGURE_DEPENDS web/assets/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${assets})
foreach(path IN LISTS assets)
  cmake_path(GET path FILENAME name)
  cmake_path(GET path EXTENSION extension)
  file(READ ${path} text)
  string(APPEND asset_list "{\"/${name}\", \"${type${extension}}\", R\"asset(${text})asset\"},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/web_assets.inc CONTENT "@asset_list@" @ONLY)

add_library(regiondb_master STATIC
    catalog.cc cluster_state.cc guarded_service.cc master.cc master_service.cc placement.cc
    prober.cc resharder.cc roster.cc term.cc
    balancer/assignment.cc balancer/auto_merge.cc balancer/balancer.cc balancer/layout.cc
    balancer/planner.cc balancer/required_moves.cc
    events/journal.cc events/step_names.cc events/timeline.cc
    procedures/alter_table.cc procedures/create_table.cc procedures/drop_table.cc
    procedures/fail_over.cc procedures/fork_table.cc procedures/indexes.cc
    procedures/merge_regions.cc procedures/move_region.cc procedures/namespaces.cc
    procedures/reshard_table.cc
    procedures/recover_table.cc procedures/replica_upkeep.cc procedures/server_roles.cc
    procedures/split_region.cc procedures/table_steps.cc procedures/truncate_table.cc
    procedures/users.cc
    web/census.cc web/heat_map.cc web/master_metrics.cc web/site.cc web/views.cc)
regiondb_own_code(regiondb_master)
target_link_libraries(regiondb_master PUBLIC regiondb regiondb_process)

add_executable(regiondb-master main.cc)
regiondb_own_code(regiondb-master)
target_link_libraries(regiondb-master PRIVATE regiondb_master)
regiondb_use_jemalloc(regiondb-master)
