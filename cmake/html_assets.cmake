# Embeds the HTML page's sources, with the hashes that its Content-Security-Policy names.
function(ptop_read_html_asset variable)
  set(text "")
  foreach(name ${ARGN})
    set(path ${PROJECT_SOURCE_DIR}/formats/html/${name})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
    file(READ ${path} part)
    string(APPEND text "${part}")
  endforeach()
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(ptop_embed_html_assets)
  ptop_read_html_asset(body page.html)
  ptop_read_html_asset(style colours.css page.css table.css)
  ptop_read_html_asset(script dom.js functions.js stacks.js frames.js steps.js figures.js comparison.js search.js layout.js
                       palette.js details.js flame_drawing.js flame.js timeline.js columns.js table.js address.js header.js
                       page.js controls.js main.js)
  string(PREPEND script "'use strict';\n")
  string(SHA256 style_hash "${style}")
  string(SHA256 script_hash "${script}")
  configure_file(formats/html/assets.h.in generated/html_assets.h @ONLY)
endfunction()
ptop_embed_html_assets()
