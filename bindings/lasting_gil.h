// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <pybind11/pybind11.h>

//! Takes the GIL. A pool's thread keeps its Python state, which is slow to make.
class lasting_gil
{
public:
    lasting_gil()
    {
        if (d_is_new) {
            d_gil.inc_ref();
        }
    }

private:
    const bool d_is_new = !PyGILState_GetThisThreadState();
    pybind11::gil_scoped_acquire d_gil;
};
