/* Brings a frontier's messages to the inboxes. */
#pragma once

#include "patterns/frontier.h"

/* Returns the edges along which this rank has something to send. */
int64_t count_messages(frontier *of);

/* Collective, after that. Pushing costs only those edges, and can list the vertices reached. */
void push_messages(frontier *of, int64_t count, bool lists);
void pull_messages(frontier *of);
