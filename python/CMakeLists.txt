set(package_files FILES_MATCHING
    PATTERN "*.py" PATTERN "*.onnx" PATTERN "*.sigmf-*" PATTERN "*.md"
    PATTERN __pycache__ EXCLUDE PATTERN bindings EXCLUDE
)
install(DIRECTORY arraylab arraylearn_cli DESTINATION ${ARRAYLEARN_PYTHON_DIR} ${package_files})
add_subdirectory(arraylab)

if(ENABLE_BLOCKS)
    add_subdirectory(arraylearn)
endif()
