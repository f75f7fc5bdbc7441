include(GNUInstallDirs)

install(TARGETS ptop)
install(FILES README.md CHANGELOG.md packaging/fleet.conf TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(FILES packaging/ptop.sysusers DESTINATION lib/sysusers.d RENAME ptop.conf)
install(CODE "set(ptop_packaging \"${PROJECT_SOURCE_DIR}/packaging\")
              set(ptop_scratch \"${PROJECT_BINARY_DIR}/generated\")
              set(ptop_bindir \"${CMAKE_INSTALL_BINDIR}\")")
install(SCRIPT packaging/install_service.cmake)

# ptop writes its own man pages and completions, so a cross build has none.
if(NOT CMAKE_CROSSCOMPILING)
  set(manuals ${PROJECT_BINARY_DIR}/generated/share)
  install(CODE "execute_process(COMMAND \"${PROJECT_SOURCE_DIR}/packaging/write-manuals\" \"$<TARGET_FILE:ptop>\"
                                \"${manuals}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(DIRECTORY ${manuals}/ TYPE DATA)
endif()
