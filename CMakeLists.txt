cmake_minimum_required(VERSION 3.25)
project(regiondb VERSION 0.1.0 LANGUAGES CXX)

option(REGIONDB_TESTS "Build the tests" OFF)
option(REGIONDB_JEMALLOC "Link the region server with jemalloc; turn it off for sanitizers" ON)
option(REGIONDB_WERROR "Treat compiler warnings as errors" OFF)

include(GNUInstallDirs)
include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(thrift)
add_subdirectory(common)
add_subdirectory(client)
add_subdirectory(master)
add_subdirectory(regionserver)
add_subdirectory(cli)
add_subdirectory(bench)
if(REGIONDB_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)
