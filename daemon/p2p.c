#include "daemon/p2p.h"

#include "core/wire/json.h"
#include "daemon/log.h"
#include "daemon/loop.h"
#include "daemon/stamp.h"
#include "host/asker.h"

#include <signal.h>
#include <sys/prctl.h>

struct test {
    struct p2p *p2p;
    struct pair pair;
    struct child *child; /* NULL unless it is at work */
    bool begun;
};

struct p2p {
    struct loop loop;
    struct probe_setup setup;
    struct child *lister;
    struct facts listing;
    bool in_use[MAX_PEER_GPUS];
    struct test tests[MAX_PEER_GPUS * (MAX_PEER_GPUS - 1) / 2];
    size_t test_count;
    bool finished;
};

static void on_tested(void *owner, struct transcript *transcript);

static void begin_test(struct p2p *p2p, struct test *test)
{
    static const struct child_events events = {.on_done = on_tested};
    const int *gpus = test->pair.gpus;
    struct word uuids;
    test->begun = true;
    if (pair_settle_unprobed(&test->pair, &p2p->listing))
        return;
    TEXT_SET(uuids.text, "%s,%s", p2p->listing.gpus[gpus[0]].uuid, p2p->listing.gpus[gpus[1]].uuid);
    test->child = child_start(&p2p->setup, uuids.text, &events, test);
    p2p->in_use[gpus[0]] = p2p->in_use[gpus[1]] = test->child != NULL;
}

/* Pairs with no GPU in common run side by side. */
static void advance(struct p2p *p2p)
{
    bool at_work = false;
    for (struct test *test = p2p->tests; test < p2p->tests + p2p->test_count; test++) {
        if (!test->begun && !p2p->in_use[test->pair.gpus[0]] && !p2p->in_use[test->pair.gpus[1]])
            begin_test(p2p, test);
        at_work |= test->child != NULL;
    }
    p2p->finished = !at_work;
    if (p2p->finished)
        loop_end(&p2p->loop);
}

static void on_tested(void *owner, struct transcript *transcript)
{
    struct test *test = owner;
    struct p2p *p2p = test->p2p;
    pair_settle(&test->pair, transcript);
    test->child = NULL;
    p2p->in_use[test->pair.gpus[0]] = p2p->in_use[test->pair.gpus[1]] = false;
    advance(p2p);
}

static void on_listed(void *owner, struct transcript *transcript)
{
    struct p2p *p2p = owner;
    p2p->lister = NULL;
    p2p->listing = transcript->facts;
    transcript->facts = (struct facts){0};

    int count = p2p->listing.gpu_count <= MAX_PEER_GPUS ? (int)p2p->listing.gpu_count : 0;
    for (int a = 0; a < count; a++)
        for (int b = a + 1; b < count; b++)
            p2p->tests[p2p->test_count++] = (struct test){.p2p = p2p, .pair.gpus = {a, b}};
    advance(p2p);
}

static void on_end(void *owner)
{
    struct p2p *p2p = owner;
    if (p2p->lister)
        child_abandon(p2p->lister);
    for (size_t i = 0; i < p2p->test_count; i++)
        if (p2p->tests[i].child)
            child_abandon(p2p->tests[i].child);
}

static bool print_results(struct p2p *p2p, const struct fingerprint *machine)
{
    json_t *pairs = json_array();
    for (size_t i = 0; i < p2p->test_count; i++)
        pairs = json_push(pairs, pair_to_json(&p2p->tests[i].pair));
    facts_stamp(&p2p->listing, machine);
    json_t *reply = json_merge(status_write(&p2p->listing), json_pack("{so}", "pairs", pairs));
    return print_line(json_into_line(reply));
}

bool p2p_run(struct probe_setup setup)
{
    static const struct child_events events = {.on_done = on_listed};
    static struct p2p p2p;
    struct fingerprint machine = fingerprint_here();
    struct view view;

    /* Unlike a round, this serves nobody but its asker. */
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    asker_view(&view);
    p2p.setup = setup;
    p2p.setup.start_timeout_ms = child_start_timeout_ms(setup.timeout_ms);
    p2p.setup.loop = &p2p.loop.uv;
    p2p.setup.store = (struct store){.folder = -1, .key = asker_key(&view, &machine.files)};
    for (int place = 0; place < STORE_PLACES && p2p.setup.store.folder < 0; place++)
        p2p.setup.store.folder = store_open_place(place, machine.boot, true);

    if (!loop_init(&p2p.loop, on_end, &p2p) ||
        !(p2p.lister = child_start(&p2p.setup, "list", &events, &p2p)))
        return false;
    loop_run(&p2p.loop);
    return p2p.finished && print_results(&p2p, &machine);
}
