file(GLOB hard_case_sources ${PROJECT_SOURCE_DIR}/tests/programs/*.c)
add_custom_command(
  OUTPUT ${PTOP_TEST_PROGRAMS}/hard/built
  COMMAND ${PROJECT_SOURCE_DIR}/tests/programs/build_hard_cases.sh ${PTOP_TEST_PROGRAMS}/hard ${CMAKE_OBJCOPY}
          ${CMAKE_C_COMPILER} $<$<BOOL:${CMAKE_SYSROOT}>:--sysroot=${CMAKE_SYSROOT}>
  DEPENDS ${PROJECT_SOURCE_DIR}/tests/programs/build_hard_cases.sh ${hard_case_sources}
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(hard_case_programs DEPENDS ${PTOP_TEST_PROGRAMS}/hard/built)
add_dependencies(test_programs hard_case_programs)
ptop_test_program(recorded_work recorded_work.c FLAGS -fno-omit-frame-pointer -fno-ipa-cp)
ptop_test_program(blocking blocking.c)
ptop_test_program(waits waits.c FLAGS -funwind-tables -fno-ipa-cp)
ptop_test_program(bpf_spin bpf_spin.c)
ptop_test_program(periodic periodic.c)
ptop_test_program(fault_bursts fault_bursts.c)
ptop_test_program(spike spike.c FLAGS -fno-omit-frame-pointer)
ptop_test_program(flood flood.c)
ptop_test_program(stall stall.c FLAGS -funwind-tables)
ptop_test_program(without_perf without_perf.c)
ptop_test_program(naps naps.c FLAGS -funwind-tables)
