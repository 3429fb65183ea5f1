#include "graph/order.h"

typedef struct {
    rf_node *node;
    int next_input;
} frame;

// Kept from call to call, so that a small evaluation allocates nothing.
static rf_arena arena;
static rf_order order;
static RF_LIST(frame) stack;
static uint64_t visit;

typedef struct {
    int count;
    rf_node *const *roots;
} request;

static void enter(rf_node *node) {
    if (node->visit == visit) return;
    node->visit = visit;
    RF_PUSH(&arena, stack, (frame){node, 0});
}

static void list_nodes(void *context) {
    const request *r = context;
    for (int i = 0; i < r->count; i++) {
        enter(r->roots[i]);
        while (stack.count) {
            frame *top = &stack.at[stack.count - 1];
            if (top->next_input < top->node->input_count) {
                enter(top->node->inputs[top->next_input++]);
                continue;
            }
            top->node->position = order.count;
            RF_PUSH(&arena, order, (rf_step){.node = top->node});
            stack.count--;
        }
        order.at[r->roots[i]->position].output = true;
    }
}

rf_status rf_order_of(int count, rf_node *const *roots, rf_order **out) {
    visit++;
    order.count = stack.count = 0;
    *out = &order;
    return rf_attempt(list_nodes, &(request){count, roots});
}

void rf_order_find_deaths(rf_order *steps) {
    for (int i = 0; i < steps->count; i++) steps->at[i].inside = 0;
    for (int i = steps->count - 1; i >= 0; i--) {
        rf_step *step = &steps->at[i];
        step->dies = !step->output && step->inside == step->node->refs;
        for (int k = 0; k < step->node->input_count && (step->dies || step->output); k++)
            steps->at[step->node->inputs[k]->position].inside++;
    }
}

bool rf_step_frees_buffer(const rf_step *step) {
    const rf_node *node = step->node;
    return step->dies && node->kind == RF_NODE_STORED && node->as.stored.span.buffer->refs == 1;
}
