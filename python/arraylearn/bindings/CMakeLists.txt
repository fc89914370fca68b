list(APPEND arraylearn_python_files
    channel_aligner_python.cc
    channel_masker_python.cc
    front_ends_python.cc
    sample_writer_python.cc
    scheduler_python.cc
    signal_meter_python.cc
    python_bindings.cc
)

pybind11_add_module(arraylearn_python NO_EXTRAS ${arraylearn_python_files})
target_link_libraries(arraylearn_python PRIVATE gnuradio-arraylearn)
install(TARGETS arraylearn_python DESTINATION ${ARRAYLEARN_PYTHON_DIR}/gnuradio/arraylearn)
