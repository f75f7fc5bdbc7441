# Embeds ncurses' descriptions of the common terminals, for hosts that have none.
find_program(INFOCMP infocmp REQUIRED)
foreach(type xterm-256color screen-256color linux vt100)
  execute_process(COMMAND ${INFOCMP} -0 -q -x -Q2 ${type} OUTPUT_VARIABLE description COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCH "b64:[^\n]+" ${type} "${description}")
endforeach()
configure_file(ui/terminal/terminfo.h.in generated/terminfo.h @ONLY)
