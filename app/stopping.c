#include "stopping.h"

#include <signal.h>

static const double FAR_APART_SECONDS = 0.25;

void hold_stop_signals(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGTERM);
    sigaddset(&held, SIGUSR1);
    sigprocmask(SIG_BLOCK, &held, NULL);
}

stopper stopper_of(double started, double time_limit, double save_every)
{
    return (stopper){started + time_limit, save_every, started, started};
}

static void begin_count(stopper *watch, double gap)
{
    const double now = wall_seconds();
    sigset_t pending;
    sigpending(&pending);
    watch->votes[SAW_TERM] = sigismember(&pending, SIGTERM);
    watch->votes[SAW_USR1] = sigismember(&pending, SIGUSR1);
    watch->votes[OUT_OF_TIME] = now >= watch->deadline;
    watch->votes[SAVE_IS_DUE] = now - watch->last_save >= watch->save_every;
    watch->votes[POLLS_ARE_FAR_APART] = gap > FAR_APART_SECONDS;
    reduction_begin(&watch->count, watch->votes, VOTES);
    watch->is_counting = true;
}

void stopper_settle(stopper *watch)
{
    if (watch->is_counting) reduction_end(&watch->count);
    watch->is_counting = false;
}

pause_request stopper_poll(stopper *watch, bool may_lag)
{
    const double now = wall_seconds(), gap = now - watch->last_poll, *votes = watch->votes;
    const bool has_earlier = watch->is_counting;
    watch->last_poll = now;
    stopper_settle(watch);
    if (!has_earlier || !may_lag || votes[POLLS_ARE_FAR_APART]) {
        begin_count(watch, gap);
        stopper_settle(watch);
    }
    if (votes[SAW_TERM] || votes[SAW_USR1] || votes[OUT_OF_TIME]) {
        watch->cause = votes[SAW_TERM] ? "SIGTERM" : votes[SAW_USR1] ? "SIGUSR1" : "time_limit";
        watch->ran_out_of_time = !votes[SAW_TERM] && !votes[SAW_USR1];
        return SAVE_AND_STOP;
    }
    if (votes[SAVE_IS_DUE]) return SAVE_AND_GO_ON;
    if (may_lag && comm_size() > 1) begin_count(watch, gap);
    return GO_ON;
}

void stopper_saved(stopper *watch) { watch->last_save = wall_seconds(); }
