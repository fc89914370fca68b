// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <stdexcept>

namespace arraylab {

//! A fault in what the user gave. Python sees it as arraylab.errors.InputError.
struct input_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

} // namespace arraylab
