# Writes the C table that core/builds/traits.h declares, from traits.tsv.
function(embed_traits output)
  set(table "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/traits.tsv")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${table}")
  file(STRINGS "${table}" lines REGEX "^[^#]")
  list(POP_FRONT lines)
  foreach(line IN LISTS lines)
    string(REPLACE "\t" ";" fields "${line}")
    list(POP_FRONT fields packages from trait value source)
    string(MAKE_C_IDENTIFIER "${trait}" kind)
    string(TOUPPER "${kind}" kind)
    string(APPEND rows
      "    {\"${packages}\", \"${from}\", ${kind}, \"${trait}\", \"${value}\", \"${source}\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT "${output}" @ONLY CONTENT [[
#include "core/builds/traits.h"
const struct trait traits[] = {
@rows@};
const size_t trait_count = sizeof traits / sizeof *traits;
]])
endfunction()
