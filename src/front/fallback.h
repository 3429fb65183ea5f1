// OpenMP lets any team have one thread. So a construct that cannot give each trip a thread falls
// back on that, with a warning, and the program is lowered afresh. For jobs (see arena.h).
#ifndef RF_FRONT_FALLBACK_H
#define RF_FRONT_FALLBACK_H

#include "front/lower.h"

typedef struct {
    const rf_stmt *construct; // NULL for the loops that no region surrounds.
    const char *reason;       // With its remedy.
    const rf_token *number;   // Where a thread asks for its own.
    bool shares_work;         // A pragma divides it among the team.
} rf_fallback;

// A number that belongs to a thread, and that the trips of a parallel loop change.
typedef struct {
    const rf_stmt *loop;
    const char *name;
} rf_thread_state;

// What lasts from one lowering of a program to the next.
struct rf_fallbacks {
    RF_LIST(rf_fallback) chosen;
    RF_LIST(rf_fallback) warnings;
    RF_LIST(rf_thread_state) states; // Of the present lowering.
    bool asks_team_size;
};

// Called on entering a region or a parallel loop. Sets the lowerer's `team` and `is_serial`.
void rf_fallback_enter(rf_lowerer *l, const rf_stmt *s);

// Each of these abandons the lowering, having chosen a fallback, unless it need not or cannot.
void rf_fallback_for_section(rf_lowerer *l); // A critical one.
void rf_fallback_for_state(rf_lowerer *l, const char *name);
rf_instr *rf_fallback_for_query(rf_lowerer *l, const rf_expr *call); // Gives the answer.

// Whether a thread's number is more than a reduction shows only in the simplified function.
void rf_fallback_note_state(rf_lowerer *l, const char *name);
void rf_fallback_check_states(rf_lowerer *l, const rf_func *func);

void rf_fallback_report(const rf_fallbacks *all); // Once the program is lowered.

#endif
