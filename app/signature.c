#include "signature.h"

#include "keys.h"

#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <zlib.h>

static void add_line(list *text, const char *name, const char *words)
{
    const char *const pieces[] = {name, ": ", words, "\n"};
    for (int i = 0; i < COUNT_OF(pieces); i++) append_text(text, pieces[i], strlen(pieces[i]));
}

/* As rank 0 sees it, since nodes cache a shared file's date for different times. */
static phrase file_facts(const char *path)
{
    struct stat file = {0};
    if (comm_rank() == 0) stat(path, &file);
    MPI_Bcast(&file, sizeof file, MPI_BYTE, 0, MPI_COMM_WORLD);
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime(&file.st_mtim.tv_sec));
    return phrase_of("%ld bytes, changed at %s.%09ldZ", (int64_t)file.st_size, date,
                     file.st_mtim.tv_nsec);
}

void sign_steps(plan *job)
{
    uint64_t earlier = 0;
    for (int index = 0; index < job->step_count; index++) {
        planned_step *one = &job->steps[index];
        list text = {0};
        add_line(&text, "step", phrase_of("%d, %s", index + 1, one->name).text);
        add_line(&text, "op", one->op->name);
        for (int i = 0; one->op->keys[i].name; i++) {
            const key *spec = &one->op->keys[i];
            const argument *given = &one->step.arguments[i];
            if (given->set && spec->may_change)
                one->limits =
                    crc32_z(one->limits, (const uint8_t *)&given->integer, sizeof given->integer);
            if (!given->set || spec->may_change) continue;
            add_line(&text, spec->name,
                     spec->type == KEY_REAL ? exact_text(given->real).text
                     : given->text          ? given->text
                                            : argument_text(spec, given).text);
            if (spec->type == KEY_INPUT_FILE)
                add_line(&text, "input file", file_facts(given->text).text);
        }
        add_line(&text, "save", one->save ? "true" : "false");
        add_line(&text, "checksum of the earlier steps", phrase_of("%08lx", earlier).text);
        if (!failed()) earlier = crc32_z(0, text.items, text.count);
        append_text(&text, "", 1);
        one->signature = text.items;
    }
}

phrase signature_difference(const char *then, const char *now)
{
    for (;;) {
        const int old = (int)strcspn(then, "\n"), new = (int)strcspn(now, "\n");
        if (old != new || strncmp(then, now, old) != 0 || !then[old] || !now[new])
            return phrase_of("it has '%.*s' where this job has '%.*s'", old, then, new, now);
        then += old + 1;
        now += new + 1;
    }
}
