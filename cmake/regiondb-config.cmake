# Provides regiondb::regiondb, the client library.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
find_dependency(fmt)
find_dependency(OpenSSL 3)
find_dependency(PkgConfig)
pkg_check_modules(regiondb_thrift_runtime REQUIRED IMPORTED_TARGET thrift)
pkg_check_modules(regiondb_re2 REQUIRED IMPORTED_TARGET re2)
include(${CMAKE_CURRENT_LIST_DIR}/regiondb-targets.cmake)
