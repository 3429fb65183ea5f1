#include "graph/label.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 5 };

typedef RF_LIST(const rf_node *) node_list;

static int by_age(const void *a, const void *b) {
    uint64_t x = (*(const rf_node *const *)a)->made, y = (*(const rf_node *const *)b)->made;
    return (x > y) - (x < y);
}

// Views and numbers are no work, unless there is nothing else.
static node_list with_work_of(rf_arena *arena, node_list nodes, const rf_stage *stage) {
    for (int i = 0; i < stage->terms.count; i++) {
        const rf_term *term = stage->terms.at[i];
        if (term->kind >= RF_TERM_MAP && term->node->caller) RF_PUSH(arena, nodes, term->node);
    }
    for (int i = 0; i < stage->outputs.count; i++) {
        const rf_node *node = stage->outputs.at[i].node;
        if (node->caller && (stage->sealed || !nodes.count)) RF_PUSH(arena, nodes, node);
    }
    return nodes;
}

// An RF_MAP's own expression or, if all its work is in functions, the last of those.
static void note_expression(const rf_instr *instr, void *context) {
    const rf_place **found = context;
    if (instr->place && (!*found || (*found)->function)) *found = instr->place;
}

// NULL for the conversions that RF_MAP makes of its operands.
static const char *word_for(const rf_node *node) {
    const char *call = node->caller->call;
    if (strcmp(call, "RF_MAP") != 0) return strncmp(call, "rf_", 3) == 0 ? call + 3 : call;
    if (node->caller->derivative) return call;
    const rf_place *place = NULL;
    if (node->kind == RF_NODE_MAP) rf_ir_walk(&node->as.map->body, note_expression, &place);
    return !place ? NULL : place->function ? place->function : place->statement;
}

static void list_calls(rf_text *name, node_list nodes, bool derivative) {
    const char *said[MOST_NAMED];
    int count = 0;
    for (int i = 0; i < nodes.count; i++) {
        const char *word = word_for(nodes.at[i]);
        bool is_new = word && nodes.at[i]->caller->derivative == derivative;
        for (int k = 0; is_new && k < count; k++) is_new = strcmp(said[k], word) != 0;
        if (!is_new) continue;
        if (count == MOST_NAMED) {
            rf_text_puts(name, ", ...");
            return;
        }
        if (name->length) rf_text_puts(name, count ? ", " : "; ");
        if (derivative && !count) rf_text_puts(name, "derivative of ");
        rf_text_puts(name, said[count++] = word);
    }
}

rf_subject rf_label_stages(rf_arena *arena, int count, rf_stage *const *stages) {
    node_list nodes = {0};
    for (int i = 0; i < count; i++) nodes = with_work_of(arena, nodes, stages[i]);
    if (nodes.count) qsort(nodes.at, (size_t)nodes.count, sizeof(rf_node *), by_age);
    rf_text name = {.arena = arena}, whole = {.arena = arena};
    list_calls(&name, nodes, false);
    list_calls(&name, nodes, true);
    if (count > 1) rf_text_printf(&whole, "%d steps of ", count);
    rf_text_puts(&whole, name.length ? name.data : "array operations");
    return (rf_subject){.name = whole.data,
                        .caller = nodes.count ? nodes.at[nodes.count - 1]->caller : NULL};
}
