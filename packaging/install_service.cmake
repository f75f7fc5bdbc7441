# Runs at install time, when `cmake --install --prefix` has settled where ptop itself goes.
cmake_path(ABSOLUTE_PATH ptop_bindir BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
file(READ "${ptop_packaging}/ptop.service" unit)
string(REPLACE "/usr/bin/ptop" "${ptop_bindir}/ptop" unit "${unit}")
file(WRITE "${ptop_scratch}/ptop.service" "${unit}")
file(INSTALL "${ptop_scratch}/ptop.service" "${ptop_packaging}/ptop.socket"
     DESTINATION "${CMAKE_INSTALL_PREFIX}/lib/systemd/system")

# The daemon reads /etc/ptop. An install elsewhere keeps to its prefix, and an edited file stays as it is.
set(configuration "${CMAKE_INSTALL_PREFIX}/etc/ptop")
if(CMAKE_INSTALL_PREFIX MATCHES "^/usr(/local)?/?$")
  set(configuration /etc/ptop)
endif()
if(NOT EXISTS "$ENV{DESTDIR}${configuration}/ptop.conf")
  file(INSTALL "${ptop_packaging}/ptop.conf" DESTINATION "${configuration}")
endif()
