#include "front/preprocess.h"

#include <stdlib.h>

#include "base/file.h"

rf_token *rf_preprocess(rf_arena *kept, rf_arena *scratch, const char *path) {
    (void)scratch;
    rf_origin *origin = RF_NEW(kept, rf_origin, 1);
    rf_bytes bytes;
    rf_status status = rf_file_read(path, &bytes);
    if (status != RF_OK) rf_abandon(status);
    origin->text = rf_clone_text(kept, bytes.data, bytes.size);
    free(bytes.data);
    origin->file = rf_clone_text(kept, path, strlen(path));
    origin->line = 1;
    return rf_tokenize(kept, origin);
}
