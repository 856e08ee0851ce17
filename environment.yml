name: taper
channels: [conda-forge]
dependencies:
  - libtorch=2.14.*=cpu_mkl*
  - cxx-compiler
  - cmake
  - ninja
  - ccache
  - pkg-config
  - libhwy
  - nlohmann_json
  - cli11
  - fmt
  - gtest
  - libsndfile
  - soxr
