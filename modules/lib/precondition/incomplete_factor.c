#include "precondition/incomplete_factor.h"

static triangle_view triangle_on_device(triangle *of)
{
    if (!of->columns.size) return (triangle_view){on_device(&of->starts, UPDATE)};
    return (triangle_view){on_device(&of->starts, UPDATE),
                           on_device(&of->columns, UPDATE),
                           {on_device(&of->entries, UPDATE)}};
}

factor_view factor_on_device(incomplete_factor *of)
{
    return (factor_view){of->shape,
                         on_device(&of->order, UPDATE),
                         on_device(&of->level_limits, UPDATE),
                         triangle_on_device(&of->lower),
                         triangle_on_device(&of->upper),
                         on_device(&of->inverse_pivots, UPDATE)};
}

void incomplete_factor_free(incomplete_factor *of)
{
    FREE_BUFFERS(&of->order, &of->level_limits, &of->lower.starts, &of->lower.columns,
                 &of->lower.entries, &of->upper.starts, &of->upper.columns, &of->upper.entries,
                 &of->inverse_pivots);
}
