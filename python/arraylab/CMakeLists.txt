pybind11_add_module(_proposals NO_EXTRAS _proposals.cc)
install(TARGETS _proposals DESTINATION ${ARRAYLEARN_PYTHON_DIR}/arraylab)

add_subdirectory(recording)
add_subdirectory(bearings)
