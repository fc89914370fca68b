pybind11_add_module(_proposals NO_EXTRAS _proposals.cc)
pybind11_add_module(_codec NO_EXTRAS _codec.cc)
target_link_libraries(_codec PRIVATE array_codec)
install(TARGETS _proposals _codec DESTINATION ${ARRAYLEARN_PYTHON_DIR}/arraylab)

add_subdirectory(recording)
add_subdirectory(bearings)
