foreach(module _search _signatures)
    pybind11_add_module(${module} NO_EXTRAS ${module}.cc)
    install(TARGETS ${module} DESTINATION ${ARRAYLEARN_PYTHON_DIR}/arraylab/bearings)
endforeach()
