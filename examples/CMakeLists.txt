# A project of its own, built against an installed regiondb:
#   cmake --install build --prefix PREFIX
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/examples
cmake_minimum_required(VERSION 3.25)
project(regiondb_examples LANGUAGES CXX)

find_package(regiondb REQUIRED)

foreach(name IN ITEMS hello readings)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE regiondb::regiondb)
endforeach()
