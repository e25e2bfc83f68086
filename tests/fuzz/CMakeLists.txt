# scripts/fuzz runs each fuzz_NAME, starting from the files in seeds/NAME.
foreach(name archlist binary collected facts request transcript view wheel words)
  add_executable(fuzz_${name} ${name}.c fuzz.c scan.c)
  target_link_libraries(fuzz_${name} PRIVATE scan)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endforeach()
target_sources(fuzz_collected PRIVATE "${PROJECT_SOURCE_DIR}/client/cli/collected.c")
