list(APPEND arraylearn_python_files
    array_codec_python.cc
    beamformer_python.cc
    channel_aligner_python.cc
    channel_masker_python.cc
    fields_python.cc
    front_ends_python.cc
    sample_writer_python.cc
    scheduler_python.cc
    timeline_python.cc
    python_bindings.cc)

pybind11_add_module(arraylearn_python NO_EXTRAS ${arraylearn_python_files})
target_link_libraries(arraylearn_python PRIVATE gnuradio-arraylearn arraylab_core)
target_include_directories(arraylearn_python PRIVATE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/bindings)
install(TARGETS arraylearn_python DESTINATION ${ARRAYLEARN_PYTHON_DIR}/gnuradio/arraylearn)

# pybind11 shares classes only between modules that name the same compiler. conda-forge blanks
# that name in GNU Radio's bindings, and in the macros that it gives to modules.
file(STRINGS ${Gnuradio_DIR}/GrPybind.cmake blanked REGEX "PYBIND11_BUILD_ABI=")
if(blanked)
    target_compile_definitions(arraylearn_python PRIVATE
        PYBIND11_COMPILER_TYPE="" PYBIND11_BUILD_ABI=""
    )
endif()

# gr_modtool leaves a docstring template for each block that it adds.
file(GLOB templates CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} docstrings/*_template.h)
foreach(template ${templates})
    string(REPLACE _template "" header ${template})
    configure_file(${template} ${header} COPYONLY)
endforeach()
target_include_directories(arraylearn_python SYSTEM PRIVATE
    docstrings ${CMAKE_CURRENT_BINARY_DIR}/docstrings
)
