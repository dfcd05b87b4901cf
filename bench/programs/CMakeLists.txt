add_executable(anywarp-bench-programs main.cpp launches.cpp
  particles.cpp path_tracer.cpp conjugate_gradients.cpp blur.cpp mandelbrot.cpp)
anywarp_configure(anywarp-bench-programs)
target_link_libraries(anywarp-bench-programs PRIVATE anywarp fmt::fmt CLI11::CLI11)

# The plain loops are compiled as a user who wants speed would compile them, with GCC's usual fusing of multiply and add.
set_source_files_properties(particles.cpp path_tracer.cpp conjugate_gradients.cpp blur.cpp mandelbrot.cpp
  PROPERTIES COMPILE_OPTIONS "-O3;-march=native;-ffp-contract=fast")
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)  # CLI11 is slow to optimise.
