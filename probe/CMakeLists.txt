include(embed.cmake)
embed_images("${CMAKE_CURRENT_BINARY_DIR}/images.c")

add_executable(cuprobe-probe
  clues.c driver.c launch.c list.c main.c management.c output.c pace.c peer.c
  "${CMAKE_CURRENT_BINARY_DIR}/images.c")
target_link_libraries(cuprobe-probe PRIVATE host)
set_target_properties(cuprobe-probe PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY "${CMAKE_BINARY_DIR}/${PROBE_DIR}")
install(TARGETS cuprobe-probe DESTINATION "${PROBE_DIR}")
