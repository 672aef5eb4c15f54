/* A recursive descent, with Python's precedence. After a failure it stands at the end of the text.
 */
#include "formula/syntax.h"

#include <math.h>
#include <string.h>

typedef struct {
    formula *made;
    const token *at, *end;
    syntax *unused;
    int depth, operations;
    const char *text;
} parser;

static void refuse_at(parser *p, const token *cause, phrase why)
{
    if (!failed()) p->made->fault = cause->offset;
    fail(BAD_INPUT, "%s", why.text);
    p->at = p->end;
}

static void refuse_token(parser *p, const char *expected)
{
    const token *met = p->at;
    const bool ends = met->kind <= END_OF_STATEMENT;
    refuse_at(p, met,
              phrase_of("expected %s, but %s%s", expected,
                        ends ? "the statement ends" : phrase_of("found '%.60s'", met->word).text,
                        !ends && strcmp(met->word, "=") == 0 ? " (== compares)" : ""));
}

static bool is(const token *one, const char *word)
{
    return one->kind != TEXT_TOKEN && strcmp(one->word, word) == 0;
}

static bool is_among(const token *one, const char *const *words)
{
    while (*words && !is(one, *words)) words++;
    return *words;
}

static bool accept(parser *p, const char *word)
{
    const bool is_there = is(p->at, word);
    p->at += is_there;
    return is_there;
}

static syntax *add(parser *p, syntax_kind kind, const token *from, syntax *first)
{
    *p->unused = (syntax){kind, from->offset, from->word, .first = first};
    return p->unused++;
}

static void count_operation(parser *p)
{
    if (++p->operations > MOST_OPERATIONS)
        refuse_at(p, p->at,
                  phrase_of("it has more operations than the limit of %d", MOST_OPERATIONS));
}

static syntax *nested(parser *p, syntax *(*parse)(parser *))
{
    if (++p->depth > DEEPEST_FORMULA)
        refuse_at(p, p->at, phrase_of("it nests deeper than the limit of %d", DEEPEST_FORMULA));
    syntax *inner = parse(p);
    p->depth--;
    return inner;
}

static syntax *expression(parser *p);

static syntax *call_argument(parser *p)
{
    if (p->at->kind != NAME_TOKEN || !is(p->at + 1, "=")) return expression(p);
    const token *name = p->at;
    p->at += 2;
    return add(p, KEYWORD, name, expression(p));
}

static syntax *slice_part(parser *p)
{
    const bool is_absent = is_among(p->at, (const char *const[]){":", ",", "]", NULL});
    return is_absent ? add(p, NONE_SYNTAX, p->at, NULL) : expression(p);
}

static syntax *index_or_slice(parser *p)
{
    const token *start = p->at;
    syntax *first = is(p->at, ":") ? slice_part(p) : expression(p);
    if (!accept(p, ":")) return first;
    syntax *stop = first->next = slice_part(p);
    stop->next = accept(p, ":") ? slice_part(p) : add(p, NONE_SYNTAX, p->at, NULL);
    return add(p, SLICE, start, first);
}

/* After the opening bracket. */
static syntax *items(parser *p, syntax *(*item)(parser *), const char *closing)
{
    const token *opening = p->at - 1;
    syntax *first = NULL, **last = &first;
    while (p->at->kind > END_OF_STATEMENT && !is(p->at, closing)) {
        *last = nested(p, item);
        last = &(*last)->next;
        if (!accept(p, ",")) break;
    }
    if (accept(p, closing)) return first;
    if (p->at->kind <= END_OF_STATEMENT)
        refuse_at(p, opening, phrase_of("this '%s' is not closed", opening->word));
    refuse_token(p, phrase_of("an operator, ',' or '%s'", closing).text);
    return first;
}

static bool is_same_text(const char *a, const char *b) { return a && b ? !strcmp(a, b) : a == b; }

static void note_other_use(parser *p, const char *name)
{
    FOR_ITEMS(binding, one, &p->made->bindings) one->is_accumulator &= strcmp(one->name, name) != 0;
}

static syntax *name_of(parser *p, const token *name, const char *member)
{
    syntax *made = add(p, OWN_NAME, name, NULL);
    made->index = formula_own_name(p->made, name->word);
    if (made->index >= 0) return made;
    made->kind = OUTER_NAME;
    list *bindings = &p->made->bindings;
    for (made->index = 0; made->index < bindings->count; made->index++) {
        const binding *one = (binding *)bindings->items + made->index;
        if (is_same_text(one->name, name->word) && is_same_text(one->member, member)) return made;
    }
    LIST_APPEND(bindings, binding, name->word, member, name->offset);
    return made;
}

static syntax *atom(parser *p)
{
    static const char *const reserved[] = {"and", "or", "not", NULL};
    const token *first = p->at;
    if (accept(p, "[")) return add(p, TUPLE, first, items(p, expression, "]"));
    if (accept(p, "(")) {
        syntax *inside = items(p, expression, ")");
        return inside && !inside->next && !is(p->at - 2, ",") ? inside
                                                              : add(p, TUPLE, first, inside);
    }
    if (accept(p, "None")) return add(p, NONE_SYNTAX, first, NULL);
    if (first->kind <= END_OF_STATEMENT || first->kind == SIGN_TOKEN || is_among(first, reserved)) {
        refuse_token(p, "a number, a name or '('");
        return add(p, NONE_SYNTAX, first, NULL);
    }
    p->at++;
    if (first->kind == TEXT_TOKEN) return add(p, TEXT_SYNTAX, first, NULL);
    if (first->kind == NUMBER_TOKEN) {
        syntax *made = add(p, NUMBER_SYNTAX, first, NULL);
        if (!number_in_text(first->word, &made->number))
            refuse_at(p, first,
                      phrase_of("'%.60s' is no number; a product needs its *", first->word));
        return made;
    }
    if (!accept(p, "(")) {
        note_other_use(p, first->word);
        return name_of(p, first, is(p->at, ".") ? p->at[1].word : NULL);
    }
    count_operation(p);
    return add(p, CALL, first, items(p, call_argument, ")"));
}

static syntax *postfixed(parser *p)
{
    syntax *object = atom(p);
    for (const token *sign = p->at; accept(p, ".") || accept(p, "["); sign = p->at) {
        if (is(sign, "[")) {
            object->next = items(p, index_or_slice, "]");
            object = add(p, SUBSCRIPT, sign, object);
        } else if (p->at->kind != NAME_TOKEN) {
            refuse_token(p, "a name after the '.'");
        } else if (is(p->at + 1, "(")) {
            refuse_at(p, p->at,
                      phrase_of("there are no methods or modules: write %.60s(...)", p->at->word));
        } else {
            object = add(p, MEMBER, p->at++, object);
        }
        count_operation(p);
    }
    return object;
}

static syntax *prefixed(parser *p, syntax *(*operand)(parser *))
{
    const token *sign = p->at++;
    count_operation(p);
    return add(p, PREFIXED, sign, nested(p, operand));
}

static syntax *factor(parser *p)
{
    if (is_among(p->at, (const char *const[]){"-", "+", "~", NULL})) return prefixed(p, factor);
    syntax *base = postfixed(p);
    const token *sign = p->at;
    if (!accept(p, "**")) return base;
    count_operation(p);
    base->next = nested(p, factor);
    base->next->joint = sign;
    return add(p, CHAIN, sign, base);
}

/* From the loosest to the tightest. `not` lies just before the comparisons. */
enum { COMPARISON_LEVEL = 2, LEVELS = 7 };
static const char *const operators[LEVELS][7] = {
    {"or"}, {"and"},    {"<", "<=", ">", ">=", "==", "!="}, {"|"},
    {"&"},  {"+", "-"}, {"*", "/", "//", "%", "@"}};

static syntax *negation(parser *p);

static syntax *chain(parser *p, int level)
{
    if (level == LEVELS) return factor(p);
    if (level == COMPARISON_LEVEL && is(p->at, "not")) return prefixed(p, negation);
    syntax *first = chain(p, level + 1);
    for (syntax *last = first; is_among(p->at, operators[level]); last = last->next) {
        const token *sign = p->at++;
        count_operation(p);
        last->next = chain(p, level + 1);
        last->next->joint = sign;
    }
    if (!first->next) return first;
    return add(p, level == COMPARISON_LEVEL ? COMPARISON : CHAIN, first->next->joint, first);
}

static syntax *negation(parser *p) { return chain(p, COMPARISON_LEVEL); }
static syntax *expression(parser *p) { return chain(p, 0); }

static bool is_addition(const token *sign) { return is(sign, "+=") || is(sign, "-="); }

/* In `force[i] += f`, all of `force[i]` is the name. This leaves the parser at its last token. */
static token target_of_statement(parser *p)
{
    const token *at = p->at;
    if (p->end - at < 4 || at->kind != NAME_TOKEN || !is(at + 1, "[") || at[2].kind != NAME_TOKEN ||
        !is(at + 3, "]") || !is_addition(at + 4))
        return *at;
    token made = *at;
    const phrase name = phrase_of("%.250s[%.250s]", at->word, at[2].word);
    const char *kept = pool_text(&p->made->indexed_names, name.text, strlen(name.text));
    if (kept) made.word = kept;
    p->at += 3;
    return made;
}

static int own_index(parser *p, const char *name)
{
    const int known = formula_own_name(p->made, name);
    if (known < 0) LIST_APPEND(&p->made->own_names, const char *, name);
    return known < 0 ? (int)p->made->own_names.count - 1 : known;
}

/* x += y is x = x + y. */
static syntax *statement(parser *p)
{
    const token target = target_of_statement(p), *name = &target, *sign = p->at + 1;
    if (name->kind != NAME_TOKEN ||
        !is_among(sign, (const char *const[]){"=", "+=", "-=", "*=", "/=", NULL})) {
        syntax *bare = add(p, STATEMENT, name, expression(p));
        bare->word = NULL;
        return bare;
    }
    p->at += 2;
    syntax *made = add(p, STATEMENT, name, expression(p));
    if (!is(sign, "=")) {
        count_operation(p);
        const int64_t known = p->made->bindings.count;
        syntax *before = name_of(p, name, NULL);
        if (p->made->bindings.count > known)
            ((binding *)p->made->bindings.items)[known].is_accumulator = true;
        before->next = made->first;
        before->next->joint = sign;
        made->first = add(p, CHAIN, sign, before);
    }
    if (!is_addition(sign)) note_other_use(p, name->word);
    made->index = own_index(p, name->word);
    return made;
}

/* The spaces before the first token of a line; a count of -1 for any other token. */
static range indentation(const parser *p, const token *of)
{
    const bool is_first = of == p->made->tokens.tokens.items;
    if (!is_first && (of[-1].kind != END_OF_STATEMENT || is(of - 1, ";"))) return (range){0, -1};
    const int start = is_first ? 0 : of[-1].offset + 1;
    return (range){start, of->offset - start};
}

/* Returns how many more spaces the present token has than another line. */
static int64_t depth_beyond(parser *p, range other)
{
    const range own = indentation(p, p->at);
    if (memcmp(p->text + own.first, p->text + other.first, least(own.count, other.count)) != 0)
        refuse_at(p, p->at, phrase_of("this indentation mixes tabs and spaces"));
    return own.count - other.count;
}

static syntax *statements(parser *p, const range *header);

static syntax *loop(parser *p)
{
    const token *start = p->at, *name = p->at + 1;
    const range header = indentation(p, start);
    if (header.count < 0) refuse_at(p, start, phrase_of("a loop must start its line"));
    if (failed()) return add(p, NONE_SYNTAX, start, NULL);
    p->at += 2;
    if (!accept(p, "in") || !is(p->at, "range") || !is(p->at + 1, "("))
        refuse_token(p, "a loop such as 'for t in range(n):'");
    syntax *made = add(p, LOOP, name, atom(p));
    if (!accept(p, ":")) refuse_token(p, "':'");
    made->index = own_index(p, name->word);
    if (++p->depth > DEEPEST_FORMULA)
        refuse_at(p, start, phrase_of("it nests deeper than the limit of %d", DEEPEST_FORMULA));
    made->first->next = statements(p, &header);
    p->depth--;
    if (!made->first->next) refuse_at(p, start, phrase_of("this loop needs indented statements"));
    return made;
}

/* Those of a loop, or with no header all. Indentation matters only within a loop, and after one. */
static syntax *statements(parser *p, const range *header)
{
    syntax *first = NULL, **last = &first, *previous = NULL;
    const token *bare = NULL;
    range level = {0, -1};
    while (p->at < p->end) {
        if (p->at->kind == END_OF_STATEMENT) {
            p->at++;
            continue;
        }
        const bool starts_line = indentation(p, p->at).count >= 0,
                   follows_loop = previous && previous->kind == LOOP;
        if (starts_line && header && depth_beyond(p, *header) <= 0) break;
        if (starts_line && previous && (header || follows_loop) &&
            (level.count < 0 || depth_beyond(p, level)))
            refuse_at(p, p->at, phrase_of("this indentation matches no line above"));
        if (starts_line) level = indentation(p, p->at);
        if (bare)
            refuse_at(p, bare,
                      phrase_of("only the last statement may be a bare expression; a line goes on "
                                "only inside brackets"));
        if (failed()) break;
        const token *start = p->at;
        const bool is_loop = is(start, "for") && start[1].kind == NAME_TOKEN &&
                             !is(start + 1, "and") && !is(start + 1, "or");
        previous = *last = is_loop ? loop(p) : statement(p);
        bare = previous->word ? NULL : start;
        if (bare && header) refuse_at(p, bare, phrase_of("a statement in a loop must set a name"));
        last = &previous->next;
        if (!is_loop && p->at->kind > END_OF_STATEMENT) refuse_token(p, "an operator");
    }
    return first;
}

bool formula_parse(formula *made, const char *text)
{
    /* A slice's ':' makes four nodes, and a failure one for each open bracket. */
    enum { NODES_A_TOKEN = 4 };
    static int64_t serials;
    *made = (formula){++serials};
    if (strnlen(text, LONGEST_FORMULA + 1) > LONGEST_FORMULA)
        return fail(BAD_INPUT, "the formula is longer than the limit of 64 kB");
    tokenize(&made->tokens, text, &made->fault);
    const int64_t count = made->tokens.tokens.count;
    made->tree = allocate(NODES_A_TOKEN * (count + DEEPEST_FORMULA), sizeof *made->tree);
    if (failed()) return false;

    const token *first = made->tokens.tokens.items;
    parser p = {made, first, first + count - 1, made->tree, .text = text};
    made->statements = statements(&p, NULL);
    made->node_count = (int)(p.unused - made->tree);
    if (!made->statements) refuse_at(&p, first, phrase_of("the formula is empty"));
    return !failed();
}

void formula_free(formula *of)
{
    token_list_free(&of->tokens);
    release(of->tree);
    list_free(&of->own_names);
    list_free(&of->bindings);
    pool_free(&of->indexed_names);
    *of = (formula){0};
}

int formula_own_name(const formula *of, const char *name)
{
    for (int i = 0; i < of->own_names.count; i++)
        if (strcmp(((const char **)of->own_names.items)[i], name) == 0) return i;
    return -1;
}

bool formula_constant(const char *name, number *found, suggestion *search)
{
    static const struct {
        const char *name;
        number value;
    } constants[] = {{"pi", {FLOAT64, {M_PI}}},          {"inf", {FLOAT64, {INFINITY}}},
                     {"nan", {FLOAT64, {NAN}}},          {"True", {INT64, {.integer = 1}}},
                     {"False", {INT64, {.integer = 0}}}, {"true", {INT64, {.integer = 1}}},
                     {"false", {INT64, {.integer = 0}}}};
    for (int i = 0; i < COUNT_OF(constants); i++) {
        *found = constants[i].value;
        if (strcmp(name, constants[i].name) == 0) return true;
        if (search && found->type == FLOAT64) suggestion_consider(search, constants[i].name);
    }
    return false;
}
