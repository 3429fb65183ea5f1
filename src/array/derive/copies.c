#include "array/derive/copies.h"

#include "array/derive/ownership.h"
#include "array/primitive.h"
#include "array/shard.h"

rf_copies rf_copies_of(rf_node *y, bool y_is_part) {
    bool is_own = y_is_part;
    if (!is_own) rf_must(rf_depends_on_own(y, &is_own));
    rf_must(rf_ranks->agree(RF_OK, &is_own));
    return (rf_copies){y_is_part, is_own ? 1 : rf_ranks->size()};
}

static void require_common(rf_node *x) {
    rf_array own = rf_reshape(rf_untraced(x), RF_SHAPE(1, x->size));
    bool differs = rf_item(rf_all(rf_equal(rf_ranks->gather(own), own), RF_ALL)) != 1;
    rf_must(rf_ranks->agree(RF_OK, &differs));
    if (differs)
        rf_abandon(rf_fail(RF_ERR_UNSUPPORTED,
                           "x counts as common, since only a derivative has communicated it, but "
                           "it differs between ranks; first give it to a collective"));
}

// An x that the program has not communicated has as many copies as y. It can reach a sharded y, or
// be sent, only as a factor of an earlier derivative, and is then common.
rf_array rf_gradient_over_copies(rf_copies copies, rf_node *x, bool is_sent, rf_array gradient) {
    bool is_common = x->record.uses ? x->record.uses & RF_AS_COMMON : copies.y_is_part;
    if (copies.count > 1 && !x->record.uses) {
        is_common = is_sent;
        rf_must(rf_ranks->agree(RF_OK, &is_common));
        if (!is_common) return rf_mul(gradient, copies.count);
        require_common(x);
    }
    return is_common ? rf_ranks->sum(gradient) : gradient;
}

void rf_note_tangent(const rf_node *x, rf_array tangent) {
    rf_node *node;
    if (!x->record.uses || !tangent.id) return;
    rf_must(rf_node_of(tangent, &node));
    rf_must(rf_note_use(node, x->record.uses & RF_AS_COMMON ? RF_AS_COMMON : RF_AS_OWN));
}

rf_status rf_check_common_jacobian(rf_node *y, const rf_node *x) {
    bool is_own = false;
    RF_TRY(rf_depends_on_own(y, &is_own));
    is_own |= x->record.uses == RF_AS_OWN;
    RF_TRY(rf_ranks->agree(RF_OK, &is_own));
    if (!is_own) return RF_OK;
    return rf_fail(RF_ERR_UNSUPPORTED, "across ranks, a Jacobian needs a y and an x that are "
                                       "common to them all; use rf_vjp or rf_jvp");
}
