// A doubly linked ring of objects that hold their own links.
#ifndef RF_BASE_RING_H
#define RF_BASE_RING_H

#include <stddef.h>

// A ring's head points to itself when it is empty. A zeroed link is in no ring.
typedef struct rf_link {
    struct rf_link *previous, *next;
} rf_link;

#define RF_OWNER(link, type, member) ((type *)(void *)((char *)(link)-offsetof(type, member)))

static inline void rf_ring_append(rf_link *head, rf_link *link) {
    *link = (rf_link){head->previous, head};
    head->previous->next = link;
    head->previous = link;
}

static inline void rf_ring_remove(rf_link *link) {
    if (!link->next) return;
    link->previous->next = link->next;
    link->next->previous = link->previous;
    *link = (rf_link){0};
}

#endif
