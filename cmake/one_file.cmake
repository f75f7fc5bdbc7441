# The target one_file links the same objects as ptop, statically, into one-file/ptop. It takes the archive of every
# library that dependencies.cmake finds with pkg_check_modules, so a new one needs no line here.
add_executable(one_file EXCLUDE_FROM_ALL cli/main.cc packaging/one_file/any_host.cc packaging/one_file/fmt_and_spdlog.cc)
set_target_properties(one_file PROPERTIES OUTPUT_NAME ptop RUNTIME_OUTPUT_DIRECTORY one-file UNITY_BUILD OFF)
target_include_directories(one_file PRIVATE $<TARGET_PROPERTY:ptop_cli,INCLUDE_DIRECTORIES>)
target_compile_definitions(one_file PRIVATE PTOP_ONE_FILE $<TARGET_PROPERTY:ptop_cli,COMPILE_DEFINITIONS>)
target_compile_options(one_file PRIVATE ${PTOP_WARNINGS})

# These load their libraries on demand (base/loaded_library.h), so they alone are compiled again. Outside the unity
# batches, the linker can leave the folders' own objects of them out.
set(loading_sources collector/events/model_events.cc symbols/code/disassembler.cc)
set_source_files_properties(${loading_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_sources(one_file PRIVATE ${loading_sources})

function(ptop_link_one_file)
  get_directory_property(folders BUILDSYSTEM_TARGETS)
  list(FILTER folders INCLUDE REGEX "^ptop_")
  add_dependencies(one_file ${folders})
  list(TRANSFORM folders REPLACE ".+" "$<TARGET_FILE:\\0>")
  set_target_properties(one_file PROPERTIES LINK_DEPENDS "${folders}")

  get_directory_property(packages IMPORTED_TARGETS)
  list(FILTER packages INCLUDE REGEX "^PkgConfig::")
  list(TRANSFORM packages REPLACE "^PkgConfig::" "")
  foreach(package ${packages})
    list(APPEND static_flags ${${package}_STATIC_LDFLAGS})
  endforeach()

  # libunwind has functions for C++ exceptions too, so GCC's own come before it.
  target_link_libraries(one_file PRIVATE -Wl,--start-group ${folders} -lgcc_eh ${static_flags}
                                         -liberty -lpfm -lz -Wl,--end-group ${ABSEIL_LIBRARIES})

  # Capstone's table of architectures would bring in megabytes for those that ptop never asks for.
  foreach(unused EVM M680X M68K Mips PPC Sparc SystemZ TMS320C64x XCore)
    target_link_options(one_file PRIVATE LINKER:--defsym=${unused}_global_init=0,--defsym=${unused}_option=0)
  endforeach()
endfunction()
ptop_link_one_file()

# Not -static-pie: Debian's libunwind.a is not position-independent.
target_link_options(one_file PRIVATE -static LINKER:--gc-sections,--build-id
                    LINKER:--wrap=dlopen,--wrap=X509_get_default_cert_file)
