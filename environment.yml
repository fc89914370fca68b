# GNU Radio from conda-forge, with what gr-arraylearn builds and runs on. See docs/installing.md.
name: arraylearn
channels:
  - conda-forge
dependencies:
  - gnuradio-core 3.10.*
  - gnuradio-grc
  - gnuradio-qtgui
  - gnuradio-zeromq
  - qwt=6.3.0=*_0  # Later builds use Qt 6, and crash GNU Radio's Qt 5 sinks.
  # To build
  - cmake
  - cxx-compiler
  - eigen
  - fftw
  - libboost-devel
  - libhwy
  - ninja
  - pip
  - pkg-config
  - pybind11
  - tbb-devel
  - zstd
  # To run
  - jinja2
  - matplotlib-base
  - pyqtgraph
  - scipy
