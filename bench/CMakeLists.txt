regiondb_generate_thrift(echo_sources echo.thrift Echo.cpp)
add_library(regiondb_echo_thrift STATIC ${echo_sources})
target_link_libraries(regiondb_echo_thrift PUBLIC regiondb_thrift)

add_executable(regiondb-bench echo_floor.cc gateway_reads.cc load.cc main.cc workloads.cc)
regiondb_own_code(regiondb-bench)
target_link_libraries(regiondb-bench
    PRIVATE regiondb regiondb_program regiondb_echo_thrift regiondb_hbase_thrift)

add_executable(steady-writer steady_writer.cc)
regiondb_own_code(steady-writer)
target_link_libraries(steady-writer PRIVATE regiondb)

add_library(hang-disk MODULE hang_disk.cc)
regiondb_own_code(hang-disk)
set_target_properties(hang-disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

add_executable(plan-bench plan_bench.cc)
regiondb_own_code(plan-bench)
target_link_libraries(plan-bench PRIVATE regiondb_master)
