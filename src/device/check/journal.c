#include "device/check/journal.h"

#include "device/setting.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char variable[] = "RAFTER_FINDINGS";

bool rf_journal_is_kept(void) { return rf_setting(variable); }

// One write, so that the entries of several processes do not mix.
static void append(const char *entry) {
    const char *path = rf_setting(variable);
    if (!path) return;
    int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0 || write(fd, entry, strlen(entry) + 1) < 0)
        rf_warn("cannot add to the findings in %s: %s", path, strerror(errno));
    if (fd >= 0) close(fd);
}

void rf_journal_launch(rf_status outcome) {
    static bool has_launched;
    if (!has_launched) append("");
    has_launched = true;
    if (outcome == RF_ERR_KERNEL) append(rf_failure_text());
}
