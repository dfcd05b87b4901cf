# A wheel holds the module, the command, and every library that they need apart from the C++ runtime and drivers.

# What dlopen loads inherits no RPATH, so OpenBLAS would miss its Fortran runtime. This empty library lends it one.
find_library(ANYWARP_OPENBLAS libopenblas.so.0 REQUIRED)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(anywarp-blas SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(anywarp-blas PRIVATE ${ANYWARP_OPENBLAS})
target_link_options(anywarp-blas PRIVATE LINKER:--no-as-needed)
set_target_properties(anywarp-blas PROPERTIES INSTALL_RPATH $ORIGIN)

set(libraries anywarp anywarp-io anywarp-model anywarp-sim anywarp-blas)
foreach(library ${libraries})
  # It has no links, so each library is one file. An RPATH, unlike a RUNPATH, also serves what those load in turn.
  set_property(TARGET ${library} PROPERTY VERSION)
  set_property(TARGET ${library} PROPERTY SOVERSION)
  target_link_options(${library} PRIVATE LINKER:--disable-new-dtags)
endforeach()
set(loaded_later $<TARGET_FILE:anywarp-blas>)
if(TARGET anywarp-jit)
  list(APPEND libraries anywarp-jit)
  list(APPEND loaded_later $<TARGET_FILE:anywarp-jit>)
endif()
set_target_properties(anywarp-cli PROPERTIES INSTALL_RPATH $ORIGIN/../lib)

install(TARGETS anywarp-python DESTINATION anywarp COMPONENT wheel)
install(DIRECTORY ${package}/_core DESTINATION anywarp COMPONENT wheel)
install(TARGETS ${libraries} DESTINATION anywarp/lib COMPONENT wheel)
install(TARGETS anywarp-cli DESTINATION anywarp/bin COMPONENT wheel)

install(CODE "set(loaded_later \"${loaded_later}\")" COMPONENT wheel)
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:anywarp-cli> LIBRARIES ${loaded_later}
    RESOLVED_DEPENDENCIES_VAR needed PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc[+][+]|z)[.]so.*)$")
  list(FILTER needed EXCLUDE REGEX "/libanywarp[^/]*$")
  foreach(library ${needed})
    cmake_path(GET library FILENAME name)
    file(REAL_PATH ${library} contents)
    file(INSTALL ${contents} DESTINATION ${CMAKE_INSTALL_PREFIX}/anywarp/lib RENAME ${name})
  endforeach()
]] COMPONENT wheel)
