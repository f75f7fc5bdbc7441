cmake_minimum_required(VERSION 3.25)
project(ptop VERSION 0.2.0 DESCRIPTION "Live profiler for Linux" LANGUAGES C CXX)

option(PTOP_WERROR "Treat compiler warnings as errors" OFF)
option(PTOP_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 24)
add_compile_definitions(_FILE_OFFSET_BITS=64)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # It adds no instructions. The generic tuning clears each sample's structs with `rep stos`, which is slow to start.
  add_compile_options($<$<CONFIG:Release>:-mtune=skylake>)
endif()
set(PTOP_WARNINGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers -Wno-psabi
                  $<$<BOOL:${PTOP_WERROR}>:-Werror>)

include(cmake/dependencies.cmake)

# One folder is one library. tests/layering_test.py checks that it includes only what it links.
function(ptop_folder name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(ptop_${name} STATIC ${sources})
  target_include_directories(ptop_${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/generated)
  target_compile_options(ptop_${name} PRIVATE ${PTOP_WARNINGS})
  target_link_libraries(ptop_${name} PUBLIC ${ARGN})
endfunction()

configure_file(cmake/version.h.in generated/version.h)
include(cmake/bpf.cmake)
include(cmake/html_assets.cmake)
include(cmake/terminfo.cmake)

ptop_folder(base "${ABSEIL_LIBRARIES}" spdlog::spdlog Threads::Threads ${IBERTY_LIBRARY})
ptop_folder(arch ptop_base)
ptop_folder(net ptop_base PkgConfig::OPENSSL)
ptop_folder(symbols ptop_arch ptop_net PkgConfig::DW PkgConfig::DEFLATE PkgConfig::LZMA PkgConfig::ZSTD PkgConfig::CAPSTONE ${CMAKE_DL_LIBS})
ptop_folder(hists ptop_base)
ptop_folder(collector ptop_symbols ptop_hists PkgConfig::BPF PkgConfig::UNWIND PkgConfig::ZSTD ${PFM_LIBRARY})
target_sources(ptop_collector PRIVATE ${PTOP_BPF_SOURCE})
set_source_files_properties(${PTOP_BPF_SOURCE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
ptop_folder(formats ptop_hists ZLIB::ZLIB)
ptop_folder(ui ptop_hists PkgConfig::NCURSES)
ptop_folder(daemon ptop_collector ptop_formats PkgConfig::SQLITE)
ptop_folder(cli ptop_daemon ptop_ui)

add_executable(ptop cli/main.cc)
target_compile_options(ptop PRIVATE ${PTOP_WARNINGS})
target_link_libraries(ptop PRIVATE ptop_cli)
target_link_options(ptop PRIVATE LINKER:--as-needed)

include(cmake/one_file.cmake)
include(packaging/install.cmake)

if(PTOP_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
