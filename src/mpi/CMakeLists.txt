# It is static, so that the packages need no MPI, and a program binds it to its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(anywarp-mpi STATIC ${sources})
add_library(anywarp::mpi ALIAS anywarp-mpi)
anywarp_configure(anywarp-mpi)
anywarp_unite(anywarp-mpi)
set_target_properties(anywarp-mpi PROPERTIES EXPORT_NAME mpi POSITION_INDEPENDENT_CODE ON)
target_link_libraries(anywarp-mpi PUBLIC anywarp MPI::MPI_CXX PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
