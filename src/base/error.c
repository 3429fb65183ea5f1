#include "base/error.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MESSAGE_BYTES = 2048, NAME_BYTES = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
// Of the lock. Nested calls are many, and this is the quickest test.
static _Atomic pthread_t holder;
static int nested; // Calls inside the holder's outermost.
static pthread_once_t fork_guarded = PTHREAD_ONCE_INIT;
static void (*error_handler)(rf_status, const char *, void *);
static void *error_context;
static uint64_t calls_made;
static void (*unfinished)(void);

static _Thread_local struct {
    bool is_inside; // A public call.
    rf_public_call call;
    rf_status undelivered;
    rf_errand *errands;
    char cause[MESSAGE_BYTES];
    bool has_shortage;
    char shortage[MESSAGE_BYTES];
    char last[NAME_BYTES + MESSAGE_BYTES];
} thread;

rf_status rf_fail(rf_status status, const char *format, ...) {
    if (thread.has_shortage && status != RF_ERR_MEMORY) {
        rf_failure_forget();
        return RF_ERR_MEMORY;
    }
    char cause[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(cause, sizeof cause, format, args);
    va_end(args);
    memcpy(thread.cause, cause, strlen(cause) + 1);
    thread.undelivered = status;
    return status;
}

rf_status rf_out_of_memory(void) { return rf_fail(RF_ERR_MEMORY, "the host is out of memory"); }

const char *rf_failure_text(void) { return thread.cause; }

bool rf_failure_is_undelivered(void) { return thread.undelivered != RF_OK; }

void rf_failure_forget(void) {
    thread.undelivered = thread.has_shortage ? RF_ERR_MEMORY : RF_OK;
    if (thread.has_shortage) memcpy(thread.cause, thread.shortage, strlen(thread.shortage) + 1);
}

void rf_shortage_remember(void) {
    if (thread.has_shortage || thread.undelivered != RF_ERR_MEMORY) return;
    thread.has_shortage = true;
    memcpy(thread.shortage, thread.cause, strlen(thread.cause) + 1);
}

bool rf_shortage_is_remembered(void) { return thread.has_shortage; }

void rf_failure_dismiss(void) {
    thread.has_shortage = false;
    thread.undelivered = RF_OK;
}

void rf_warn(const char *format, ...) {
    char text[MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(text, sizeof text, format, args);
    va_end(args);
    (void)fprintf(stderr, "rafter: warning: %s\n", text);
}

// A child must not inherit the lock from a thread that it does not have.
static void before_fork(void) {
    if (!thread.is_inside) pthread_mutex_lock(&lock);
}

static void after_fork(void) {
    if (!thread.is_inside) pthread_mutex_unlock(&lock);
}

static void guard_fork(void) { pthread_atfork(before_fork, after_fork, after_fork); }

static void take_lock(void) {
    pthread_mutex_lock(&lock);
    atomic_store_explicit(&holder, pthread_self(), memory_order_relaxed);
}

static void drop_lock(void) {
    atomic_store_explicit(&holder, (pthread_t)0, memory_order_relaxed);
    pthread_mutex_unlock(&lock);
}

static bool holds_lock(void) {
    return pthread_equal(atomic_load_explicit(&holder, memory_order_relaxed), pthread_self());
}

int rf_enter(const char *name, const void *address) {
    if (holds_lock()) return ++nested;
    pthread_once(&fork_guarded, guard_fork);
    take_lock();
    thread.is_inside = true;
    thread.call = (rf_public_call){name, address, ++calls_made};
    rf_failure_dismiss();
    return 0;
}

rf_public_call rf_present_call(void) { return thread.call; }

static void deliver(void (*handler)(rf_status, const char *, void *), void *context) {
    rf_status status = thread.undelivered;
    rf_failure_dismiss();
    (void)snprintf(thread.last, sizeof thread.last, "%s: %s", thread.call.name, thread.cause);
    if (handler)
        handler(status, thread.last, context);
    else
        (void)fprintf(stderr, "rafter: %s\n", thread.last);
}

static void run_errands(void) {
    rf_errand *errand = thread.errands;
    thread.errands = NULL;
    while (errand) {
        rf_errand taken = *errand;
        free(errand);
        if (taken.run) taken.run(taken.context);
        errand = taken.next;
    }
}

void rf_before_leaving(void (*finish)(void)) { unfinished = finish; }

static __attribute__((noinline)) void leave_outermost(void) {
    if (unfinished) unfinished();
    unfinished = NULL;
    void (*handler)(rf_status, const char *, void *) = error_handler;
    void *context = error_context;
    thread.is_inside = false;
    drop_lock();
    if (thread.undelivered != RF_OK) deliver(handler, context);
    if (thread.errands) run_errands();
}

void rf_leave(const int *entered) {
    if (*entered)
        nested--;
    else
        leave_outermost();
}

void rf_step_out(void) {
    if (holds_lock() && !nested) drop_lock();
}

void rf_step_in(void) {
    if (thread.is_inside && !holds_lock()) take_lock();
}

void rf_after_call(rf_errand *errand) {
    errand->next = thread.errands;
    thread.errands = errand;
}

const char *rf_last_error(void) { return thread.last; }

void rf_on_error(void (*handler)(rf_status, const char *, void *), void *context) {
    RF_ENTER();
    error_handler = handler;
    error_context = context;
}
