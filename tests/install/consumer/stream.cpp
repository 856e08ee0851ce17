#include <iostream>
#include <taper/stream.hpp>
#include <vector>

int main(int /*argc*/, char** argv) {
  taper::stream::Processor voice(taper::stream::Model::load(argv[1]),
                                 {.sample_rate = 48000, .max_block = 2});
  const std::vector<float> in{1, -2};
  std::vector<float> out(2);
  voice.process(in, out);
  std::cout << out[0] << ' ' << out[1] << '\n';
}
