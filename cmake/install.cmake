include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/regiondb)

install(TARGETS regiondb-cli regiondb-gateway regiondb-master regiondb-regionserver)
install(TARGETS regiondb regiondb_common regiondb_thrift EXPORT regiondb-targets)
install(DIRECTORY client/include/ common/include/ TYPE INCLUDE)
install(EXPORT regiondb-targets NAMESPACE regiondb:: DESTINATION ${package_dir})

write_basic_package_version_file(regiondb-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/regiondb-config.cmake ${PROJECT_BINARY_DIR}/regiondb-config-version.cmake
        DESTINATION ${package_dir})
