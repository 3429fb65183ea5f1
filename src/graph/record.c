#include "graph/record.h"

#include "graph/checkpoint.h"

static rf_link tape = {&tape, &tape};
static uint64_t last_serial, first_unwatched = UINT64_MAX;
static bool saves = true;

static rf_node *node_at(const rf_link *link) {
    return link == &tape ? NULL : RF_OWNER(link, rf_node, record.link);
}

rf_node *rf_record_newest(void) { return node_at(tape.previous); }
rf_node *rf_record_previous(const rf_node *node) { return node_at(node->record.link.previous); }

bool rf_record_set_saving(bool saving) {
    bool before = saves;
    saves = saving;
    return before;
}

static bool has_traced_input(const rf_node *node, int count) {
    for (int i = 0; i < count; i++)
        if (rf_node_is_traced(node->inputs[i])) return true;
    return false;
}

static void trace(rf_node *node) {
    node->record.recipe = node->kind;
    node->record.input_count = node->input_count;
    node->record.saving = saves;
    node->record.serial = ++last_serial;
    rf_ring_append(&tape, &node->record.link);
}

void rf_record_note(rf_node *node) {
    bool varies = node->kind == RF_NODE_CALL || (node->type >= RF_F16 && node->size > 0);
    if (tape.next != &tape && varies && has_traced_input(node, node->input_count)) trace(node);
}

void rf_record_forget(rf_node *node) {
    rf_checkpoint_forget(node);
    rf_ring_remove(&node->record.link);
    node->record.recipe = RF_NODE_STORED;
    node->record.saving = false;
}

static rf_node *stand_in(rf_node *x) {
    return rf_node_allocate(RF_NODE_RESHAPE, x->device, x->type, &x->shape, 1, &x, 0);
}

static rf_status share_buffer(rf_node *node, rf_node **out) {
    const rf_node *x = node->inputs[0];
    node->opaque = true;
    if (x->kind == RF_NODE_STORED) rf_node_set_stored(node, x->as.stored.span, x->as.stored.fault);
    *out = node;
    return RF_OK;
}

rf_status rf_node_watch(rf_node *x, rf_node **out) {
    rf_node *node = stand_in(x);
    if (!node) return rf_out_of_memory();
    if (!rf_node_is_traced(node)) trace(node);
    node->record.watched = true;
    return share_buffer(node, out);
}

rf_status rf_node_detach(rf_node *x, rf_node **out) {
    rf_node *node = stand_in(x);
    if (!node) return rf_out_of_memory();
    rf_record_forget(node);
    return share_buffer(node, out);
}

void rf_node_unwatch(rf_node *watched) {
    watched->record.watched = false;
    if (watched->record.serial < first_unwatched) first_unwatched = watched->record.serial;
}

// Oldest first, so a node's inputs are settled before it is, and only older nodes are ever freed.
void rf_record_drop_unwatched(void) {
    const rf_link *first = &tape;
    while (first->previous != &tape && node_at(first->previous)->record.serial >= first_unwatched)
        first = first->previous;
    first_unwatched = UINT64_MAX;
    for (rf_node *node = node_at(first); node;) {
        rf_node *next = node_at(node->record.link.next);
        if (!node->record.watched && !has_traced_input(node, node->record.input_count))
            rf_node_untrace(node);
        node = next;
    }
}
