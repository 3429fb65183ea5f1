// Element-wise operations, with the names and meanings of the Python array API standard.
#ifndef RAFTER_ELEMENTWISE_H
#define RAFTER_ELEMENTWISE_H

#include "arguments.h"

#endif
