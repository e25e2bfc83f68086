# The simulated libcuda.so.1 and libnvidia-ml.so.1. They share no code with the product.
add_library(sim_common OBJECT fault.c log.c scenario.c)
set_target_properties(sim_common PROPERTIES C_VISIBILITY_PRESET hidden)
target_link_libraries(sim_common PUBLIC PkgConfig::JANSSON ${CMAKE_DL_LIBS})

function(add_simulated_library target name)
  add_library(${target} SHARED ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name}
    SOVERSION 1
    C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim)
  target_link_libraries(${target} PRIVATE sim_common)
  # The scenario lives as long as the process, so dlclose must not orphan it.
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
endfunction()

add_simulated_library(sim_cuda cuda
  context.c device.c image.c loader.c memory.c module.c peer.c traps.c visible.c)
add_simulated_library(sim_nvml nvidia-ml nvml.c)

# The built-in compiler, which is off the library path. Only its name matters.
add_library(sim_jit SHARED jit.c)
set_target_properties(sim_jit PROPERTIES
  OUTPUT_NAME nvidia-ptxjitcompiler
  SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/sim/built-in)
