#include "solve/choice.h"
#include "solve/kept_factors.h"
bool must_be_direct(const step *self)
{
    const argument *given = self->arguments, *of_factors = given + FIRST_FACTOR_KEY;
    return given[FACTORS_KEY].set || given[METHOD_KEY].integer == BY_DIRECT ||
           (given[METHOD_KEY].integer == BY_AUTO &&
            (of_factors[FACTOR_KIND].integer != KIND_AUTO ||
             of_factors[FACTOR_ORDERING].integer != ORDER_AUTO || of_factors[FACTOR_ORDER].set ||
             !given[REFINE_KEY].integer));
}

/* Only IFCG's one pass is quicker than classic CG on one rank, and it wants exact symmetry. */
krylov_method krylov_method_for(solve_method method, preconditioner_kind kind,
                                const scaled_matrix *a)
{
    if (method != BY_IFCG) return method == BY_GMRES ? GMRES : BICGSTAB;
    return kind <= JACOBI && !a->is_rounded ? IFCG1 : CLASSIC_CG;
}

system_settings settings_for_any_matrix(const step *self, const kept_system *kept,
                                        preconditioner_kind kind)
{
    system_settings made = system_settings_of(self, kept, CLASSIC_CG, kind);
    made.takes_any = true;
    return made;
}

attempt_list choose_attempts(step *self, kept_system *kept)
{
    (void)kept;
    if (must_be_direct(self) || !self->arguments[METHOD_KEY].integer)
        return (attempt_list){{{BY_DIRECT}}, 1};
    return (attempt_list){
        {{self->arguments[METHOD_KEY].integer, self->arguments[PRECONDITIONER_KEY].integer}}, 1};
}
