file(GLOB sources CONFIGURE_DEPENDS *.cc)
pybind11_add_module(_core NO_EXTRAS ${sources})
target_link_libraries(_core PRIVATE arraylab_core array_codec)
install(TARGETS _core DESTINATION ${ARRAYLEARN_PYTHON_DIR}/arraylab)
