cmake_minimum_required(VERSION 3.20)
project(rdmastat VERSION 1.2.0 LANGUAGES CXX)

# A plain build is optimised, and compiles many files at a time, which takes a third as long.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Release, Debug, RelWithDebInfo or MinSizeRel" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a Release build" FORCE)
  option(CMAKE_UNITY_BUILD "Compile many files at a time" ON)
endif()
option(BUILD_TESTING "Build the unit tests" ON)
option(RDMASTAT_STATIC "Link all libraries into the binary, so that it runs on any distribution" OFF)
# A release compiles each library as one file. That takes a quarter less time, but 3 GiB of memory.
if(RDMASTAT_STATIC)
  set(files_at_a_time 0)
else()
  set(files_at_a_time 24)
endif()
set(CMAKE_UNITY_BUILD_BATCH_SIZE ${files_at_a_time} CACHE STRING "Files at a time, or 0 for all")
# Enterprise Linux keeps libstdc++.a in a repository that is off by default.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ has_static_libstdcxx)
option(RDMASTAT_STATIC_LIBSTDCXX "Link libstdc++ into the binary, which saves a fifth of its memory"
       ${has_static_libstdcxx})
option(RDMASTAT_QUICK_COMPILE "For tests: precompile library headers, and use the shared libfmt" OFF)
set(RDMASTAT_SANITIZE "" CACHE STRING "address (with UBSan, and with clang the fuzzer) or thread")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
add_compile_options(-Wall -Wextra -Wconversion -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
add_link_options(LINKER:--gc-sections,--as-needed)
include(cmake/sanitizers.cmake)

find_package(Threads REQUIRED)
find_package(Boost REQUIRED)
find_package(fmt 8 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tl-expected REQUIRED)
find_package(Collectd)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS core/*.cpp)
add_library(rdmastat_core STATIC ${core_sources})
target_include_directories(rdmastat_core PUBLIC core)
target_link_libraries(rdmastat_core PUBLIC Threads::Threads Boost::headers tl::expected
                                          nlohmann_json::nlohmann_json)
if(RDMASTAT_QUICK_COMPILE)
  target_link_libraries(rdmastat_core PUBLIC fmt::fmt)
  target_precompile_headers(rdmastat_core PUBLIC <algorithm> <chrono> <functional> <map> <memory>
    <mutex> <optional> <set> <span> <string> <vector> <fmt/format.h> <tl/expected.hpp>)
else()
  target_link_libraries(rdmastat_core PUBLIC fmt::fmt-header-only)
endif()

# All of the binary but main(), so that the tests can link it.
file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS execd/*.cpp cli/*.cpp)
list(FILTER program_sources EXCLUDE REGEX "/main\\.cpp$")
add_library(rdmastat_program STATIC ${program_sources})
target_include_directories(rdmastat_program PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(rdmastat_program PUBLIC rdmastat_core)
target_compile_definitions(rdmastat_program PUBLIC RDMASTAT_VERSION="${PROJECT_VERSION}")

# The commands run once, but their code takes memory in both processes of the service. Of these
# files, only the line protocol is on the path of a collection.
target_compile_options(rdmastat_program PRIVATE $<$<CONFIG:Release>:-Os>)
set_source_files_properties(execd/line_protocol.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)

add_library(rdmastat_main OBJECT cli/main.cpp)
target_link_libraries(rdmastat_main PUBLIC rdmastat_program)
add_executable(rdmastat)
target_link_libraries(rdmastat PRIVATE rdmastat_main)
if(RDMASTAT_STATIC)
  target_link_options(rdmastat PRIVATE -static-pie)
  # The same objects with a shared libc, for the few tests that replace its functions.
  add_executable(rdmastat-preloadable EXCLUDE_FROM_ALL)
  target_link_libraries(rdmastat-preloadable PRIVATE rdmastat_main)
elseif(RDMASTAT_STATIC_LIBSTDCXX AND NOT RDMASTAT_SANITIZE)
  target_link_options(rdmastat PRIVATE -static-libstdc++ -static-libgcc)
endif()

if(Collectd_FOUND)
  file(GLOB plugin_sources CONFIGURE_DEPENDS plugin/*.cpp)
  add_library(rdma_plugin MODULE ${plugin_sources})
  target_include_directories(rdma_plugin PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(rdma_plugin PRIVATE rdmastat_core Collectd::headers)
  target_link_options(rdma_plugin PRIVATE
    LINKER:--version-script=${PROJECT_SOURCE_DIR}/plugin/exports.map)
  if(RDMASTAT_STATIC)
    target_link_options(rdma_plugin PRIVATE -static-libstdc++ -static-libgcc)
  endif()
  # collectd's headers define macros such as ERROR, so no other file may be joined to them.
  set_target_properties(rdma_plugin PROPERTIES OUTPUT_NAME rdma PREFIX "" UNITY_BUILD OFF)
else()
  message(STATUS "collectd's headers (collectd-dev) were not found: building rdmastat without rdma.so")
endif()

add_subdirectory(tests/bench EXCLUDE_FROM_ALL)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests/unit)
  if(with_fuzzer)
    add_subdirectory(tests/fuzz)
  endif()
endif()

include(cmake/install.cmake)
include(cmake/packages.cmake)
