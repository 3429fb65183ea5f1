// NumPy's basic indexing, from text.
#ifndef RF_ARRAY_INDEX_H
#define RF_ARRAY_INDEX_H

#include "graph/node.h"

// index: item (',' item)* ','?
// item:  integer | integer? ':' integer? (':' integer?)? | 'None' | 'newaxis' | '...'
rf_status rf_parse_index(const char *index, const rf_shape *shape, rf_window *out);

#endif
