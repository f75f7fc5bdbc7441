find_package(GTest REQUIRED)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
# An independent peer for ptop's HTTP. It is packaged with a file for pkg-config or one for CMake.
pkg_check_modules(HTTPLIB IMPORTED_TARGET cpp-httplib)
if(HTTPLIB_FOUND)
  add_library(httplib::httplib ALIAS PkgConfig::HTTPLIB)
else()
  find_package(httplib REQUIRED)
endif()
include(GoogleTest)

set(PTOP_TEST_PROGRAMS ${PROJECT_BINARY_DIR}/tests/programs)
add_custom_target(test_programs)

# A program for tests to profile or read, built as build/tests/programs/NAME. Its flags are exactly
# "-O2 -g" and FLAGS, whatever the build type or sanitizer, because its shape is what is tested.
function(ptop_test_program name source)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" FLAGS)
  set(compiler ${CMAKE_C_COMPILER})
  if(source MATCHES "\\.cc$")
    set(compiler ${CMAKE_CXX_COMPILER})
  endif()
  set(input ${PROJECT_SOURCE_DIR}/tests/programs/${source})
  add_custom_command(
    OUTPUT ${PTOP_TEST_PROGRAMS}/${name}
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PTOP_TEST_PROGRAMS}
    COMMAND ${compiler} $<$<BOOL:${CMAKE_SYSROOT}>:--sysroot=${CMAKE_SYSROOT}> -O2 -g -pthread
            -fno-optimize-sibling-calls ${input} ${arg_FLAGS} -o ${PTOP_TEST_PROGRAMS}/${name}
    DEPENDS ${input}
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(program_${name} DEPENDS ${PTOP_TEST_PROGRAMS}/${name})
  add_dependencies(test_programs program_${name})
endfunction()

ptop_test_program(split split.c)
ptop_test_program(chain chain.c)
ptop_test_program(quarters quarters.c)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cc)
add_library(test_support STATIC ${support_sources})
target_link_libraries(test_support PUBLIC ptop_base GTest::gmock GTest::gtest_main)
# Tests spend their time in the product, so optimising them would only slow the build.
target_compile_options(test_support PUBLIC ${PTOP_WARNINGS} -O0)
target_compile_definitions(test_support PUBLIC $<$<CONFIG:Sanitize>:PTOP_SANITIZED>)
set_source_files_properties(support/paths.cc PROPERTIES COMPILE_DEFINITIONS
                            "PTOP_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";PTOP_BINARY_DIR=\"${PROJECT_BINARY_DIR}\"")

# In these, ptop must keep up with a program to the millisecond. So they run alone, and not under a sanitizer.
string(JOIN ":" prompt_tests "*/InAStorm" "*.WithoutPrivilegeFramesAreRead*" "*.CallsThroughNativeCodeHaveWholeStacks*"
       "*.HaveTheirTrueTimesAndSayWhatIsMissing*")

# tests/FOLDER becomes FOLDER_test, linked to the libraries named. FOLDER/programs.cmake lists its programs.
function(ptop_test_folder name)
  include(${name}/programs.cmake OPTIONAL)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support ${ARGN})
  add_dependencies(${name}_test test_programs)
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                       TEST_FILTER -HtmlPage.*:${prompt_tests} PROPERTIES TIMEOUT 180)
  if(name STREQUAL system AND NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
    gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES
                         TEST_FILTER ${prompt_tests} PROPERTIES TIMEOUT 180 RUN_SERIAL ON)
  endif()
endfunction()

ptop_test_folder(base ptop_base)
ptop_test_folder(arch ptop_arch)
ptop_test_folder(net ptop_net)
ptop_test_folder(symbols ptop_symbols)
ptop_test_folder(hists ptop_hists)
ptop_test_folder(collector ptop_collector)
ptop_test_folder(formats ptop_formats)
# One process, so that they share a browser.
add_test(NAME formats.HtmlPage COMMAND formats_test --gtest_filter=HtmlPage.*)
set_tests_properties(formats.HtmlPage PROPERTIES TIMEOUT 300)
ptop_test_folder(ui ptop_ui)
ptop_test_folder(daemon ptop_daemon httplib::httplib)
ptop_test_folder(cli ptop_cli)
ptop_test_folder(fuzz ptop_daemon)
# These drive the ptop binary, as a user does.
ptop_test_folder(system ptop_formats ptop_symbols)
if(TARGET system_test)
  add_dependencies(system_test ptop)
endif()

# For bench/replay_bench.py, which builds it.
add_executable(ring_replay EXCLUDE_FROM_ALL bench/ring_replay.cc support/record_builder.cc)
target_link_libraries(ring_replay PRIVATE ptop_collector)
target_compile_definitions(ring_replay PRIVATE OWN_STACK_LIBRARY="${PTOP_TEST_PROGRAMS}/own_stack.so")
add_dependencies(ring_replay program_own_stack.so)

# For scripts/fuzz: the targets of fuzz_test, driven by libFuzzer.
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cc support/*_builder.cc support/paths.cc)
  list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cc$")
  add_executable(fuzzer ${fuzz_sources})
  target_link_libraries(fuzzer PRIVATE ptop_daemon -fsanitize=fuzzer)
  add_dependencies(fuzzer program_chain program_small_stripped program_small_debug_frame program_split_dwarf)
endif()

add_test(NAME layering COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/layering_test.py)
