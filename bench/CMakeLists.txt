regiondb_generate_thrift(echo_sources echo.thrift Echo.cpp)
add_library(regiondb_echo_thrift STATIC ${echo_sources})
target_link_libraries(regiondb_echo_thrift PUBLIC regiondb_thrift)

add_executable(regiondb-bench echo_floor.cc load.cc main.cc workloads.cc)
regiondb_own_code(regiondb-bench)
target_link_libraries(regiondb-bench PRIVATE regiondb regiondb_program regiondb_echo_thrift)
