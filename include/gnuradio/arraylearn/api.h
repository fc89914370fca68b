// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <gnuradio/attributes.h>

#ifdef gnuradio_arraylearn_EXPORTS
#define ARRAYLEARN_API __GR_ATTR_EXPORT
#else
#define ARRAYLEARN_API __GR_ATTR_IMPORT
#endif
