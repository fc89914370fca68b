install(DIRECTORY ./ DESTINATION ${ARRAYLEARN_PYTHON_DIR}/gnuradio/arraylearn ${package_files})
add_subdirectory(bindings)
