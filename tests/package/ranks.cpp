#include <anywarp/mpi.hpp>

int main() {
  anywarp::mpi::run([](const anywarp::mpi::Ranks& ranks) { ranks.open_device("cpu"); });
}
