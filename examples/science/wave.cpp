// A seismic shot on one device.

#include "shot.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a misdeclared flag throws
  using namespace science;
  Program program{"A seismic shot.", "wave.png"};
  Shot shot{program};
  return program.run(argc, argv, [&] {
    aw::Stream stream{aw::Device::open(program.device)};
    Wave wave = shot.slab(stream, 0, shot.cells);
    const aw::Event start = stream.record();
    for (int step = 0; step < shot.steps; ++step) {
      wave.step();
      shot.emit(wave, step);
    }
    shot.print_speed(stream.record().seconds_since(start));
    shot.save(shot.section(stream, wave), program.picture);
  });
}
