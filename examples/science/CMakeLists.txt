find_package(CLI11 CONFIG REQUIRED)

function(anywarp_simulation name)
  add_executable(example-${name} ${name}.cpp)
  anywarp_configure(example-${name})
  target_link_libraries(example-${name} PRIVATE anywarp::io fmt::fmt CLI11::CLI11 ${ARGN})
  target_compile_options(example-${name} PRIVATE -O0)  # The work is on the device.
endfunction()

anywarp_simulation(nbody)
anywarp_simulation(monte_carlo)
anywarp_simulation(wave)
if(TARGET anywarp::mpi)
  anywarp_simulation(wave_mpi anywarp::mpi)
endif()
