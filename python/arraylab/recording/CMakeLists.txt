# SPDX-License-Identifier: GPL-3.0-or-later
pybind11_add_module(_decode NO_EXTRAS _decode.cc)
target_include_directories(_decode PRIVATE ${PROJECT_SOURCE_DIR}/lib)
install(TARGETS _decode DESTINATION ${ARRAYLEARN_PYTHON_DIR}/arraylab/recording)
