#include "core/judge/report.h"

#include "core/judge/explain.h"
#include "core/judge/explain_build.h"

#include <stdlib.h>
#include <string.h>

void report_add_note(struct report *report, const char *note)
{
    for (size_t i = 0; i < report->note_count; i++)
        if (strcmp(report->notes[i], note) == 0)
            return;
    if (note[0] && report->note_count < MAX_NOTES)
        text_set(report->notes[report->note_count++], sizeof *report->notes, "%s", note);
}

/* Such a target may be tomorrow's GPU, or a CUDA version typed in the wrong place. */
static void note_unknown_arch(struct report *report, int arch)
{
    char note[sizeof *report->notes];
    if (!arch || arch_is_known(arch))
        return;
    TEXT_SET(note, "cuprobe knows no GPU of compute capability %s, and went by the general rules.",
             arch_name(arch).text);
    report_add_note(report, note);
}

static const char *oldest_driver(const struct gpu *gpu, const struct ruling *ruling)
{
    struct arch arch = arch_describe(gpu->arch);
    bool has_such_driver = ruling->via.arch && ruling->need.cuda <= arch.last_driver &&
                           ruling->need.cuda >= arch.first_toolkit && !arch.jetson &&
                           arch_is_known(arch.arch);
    return has_such_driver ? rules_oldest_driver(ruling->need) : NULL;
}

static void answer_with(const struct question *question, const struct decision *decision,
                        struct answer *answer)
{
    answer->build = question->build;
    answer->file = decision_file(question->build, decision);
    answer->ruling = decision->ruling;
    answer->oldest_driver = oldest_driver(question->gpu, &decision->ruling);
    explain_decision(question, decision, &answer->finding);
}

static bool is_worse(enum reason a, enum reason b)
{
    return reason_severity(a) > reason_severity(b);
}

struct hearing {
    struct report *report;
    struct answer *answer;
};

static void note_unusable(const struct question *question, struct decision decision, void *context)
{
    struct hearing *hearing = context;
    struct answer aside;
    char note[sizeof *hearing->report->notes];
    answer_with(question, &decision, &aside);

    if (hearing->report->inquiry.strict &&
        is_worse(aside.finding.reason, hearing->answer->finding.reason)) {
        *hearing->answer = aside;
    } else if (aside.file != hearing->answer->file || !aside.file ||
               hearing->answer->ruling.circumstance != MAY_GO_UNUSED) {
        explain_as_note(question, &decision, &aside.finding, note, sizeof note);
        report_add_note(hearing->report, note);
    }
}

static void answer_build(struct report *report, const struct question *question,
                         struct answer *answer)
{
    char note[sizeof *report->notes];
    const struct contents *contents = question->build->contents;
    struct decision decision = decide(question);
    if (report->inquiry.fleet && contents && contents->platform &&
        strcmp(contents->platform, question->machine->platform) != 0)
        decision = (struct decision){.ruling.reason = REASON_WRONG_PLATFORM};
    answer_with(question, &decision, answer);

    explain_assumed_toolkit(question, &answer->ruling, note, sizeof note);
    report_add_note(report, note);
    if (reason_verdict(answer->ruling.reason) == VERDICT_RUNS ||
        answer->ruling.circumstance == MAY_GO_UNUSED)
        decide_unusable(question, note_unusable, &(struct hearing){report, answer});
}

static void answer_gpu(struct report *report, struct question question, struct gpu_report *entry)
{
    struct driver_need need = {0};
    if (report->inquiry.fleet)
        question.machine = report->inquiry.fleet;
    entry->gpu = question.gpu;
    entry->worst = entry->answers;
    for (size_t i = 0; i < report->inquiry.build_count; i++) {
        struct answer *answer = &entry->answers[i];
        question.build = &report->inquiry.builds[i];
        answer_build(report, &question, answer);
        need = rules_stricter_need(need, answer->ruling.need);
        if (is_worse(answer->finding.reason, entry->worst->finding.reason))
            entry->worst = answer;
    }
    entry->finding = entry->worst->finding;
    entry->ruling = entry->worst->ruling;
    entry->ruling.need = need;
    entry->oldest_driver = oldest_driver(entry->gpu, &entry->ruling);
    if (!entry->ruling.launched)
        note_unknown_arch(report, entry->gpu->arch);
}

/* Whether one GPU's reason speaks for the report rather than another's. */
static bool prevails(const struct report *report, enum reason a, enum reason b)
{
    return report->inquiry.any ? is_worse(b, a) : is_worse(a, b);
}

void report_trouble(struct report *report, const struct inquiry *inquiry,
                    const struct finding *trouble)
{
    struct decision fault;
    *report = (struct report){*inquiry, *trouble, .machine_fault = trouble->reason};
    for (size_t i = 0; i < inquiry->build_count; i++)
        if (decide_without_gpu(&inquiry->builds[i], &fault) &&
            is_worse(fault.ruling.reason, report->finding.reason))
            explain_decision(&(struct question){.build = &inquiry->builds[i]}, &fault,
                             &report->finding);
}

static bool answer_gpus(struct report *report, const struct facts *facts, const struct view *view)
{
    const struct inquiry *inquiry = &report->inquiry;
    report->gpus = malloc(facts->gpu_count * sizeof *report->gpus);
    if (!report->gpus)
        return false;

    for (size_t i = 0; i < facts->gpu_count; i++) {
        struct gpu_report *entry = &report->gpus[report->gpu_count++];
        entry->answers = calloc(inquiry->build_count, sizeof *entry->answers);
        if (!entry->answers)
            return false;
        answer_gpu(report, question_about(facts, i, view), entry);
        if (i == 0 || prevails(report, entry->finding.reason, report->finding.reason))
            report->finding = entry->finding;
    }
    for (const struct build *build = inquiry->builds;
         build < inquiry->builds + inquiry->build_count; build++)
        for (size_t i = 0; !build->contents && i < build->targets.count; i++)
            note_unknown_arch(report, build->targets.items[i].arch);
    return true;
}

bool report_answer(struct report *report, const struct inquiry *inquiry, const struct facts *facts,
                   const struct view *view)
{
    *report = (struct report){.inquiry = *inquiry};
    if (facts->gpu_count == 0) {
        struct finding trouble;
        explain_no_gpu(&facts->driver, view, &trouble);
        report_trouble(report, inquiry, &trouble);
    }
    TEXT_SET(report->probed_at, "%s", facts->probed_at);
    report->age_s = facts->age_s;
    return facts->gpu_count == 0 || answer_gpus(report, facts, view);
}

static void date_fault(struct finding *finding, int64_t age_s)
{
    if (age_s > 0 && reason_is_machines(finding->reason))
        TEXT_APPEND(finding->message, " That was %s ago.", text_duration(age_s).text);
}

void report_date_faults(struct report *report)
{
    date_fault(&report->finding, report->age_s);
    for (size_t i = 0; i < report->gpu_count; i++)
        date_fault(&report->gpus[i].finding, report->age_s);
}

bool report_make(struct report *report, const struct build *build, const struct facts *facts,
                 const struct view *view, bool any)
{
    return report_answer(report, &(struct inquiry){build, 1, .any = any}, facts, view);
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->gpu_count; i++)
        free(report->gpus[i].answers);
    free(report->gpus);
    report->gpus = NULL;
    report->gpu_count = 0;
}

enum reason report_build_reason(const struct report *report, size_t build)
{
    struct decision fault;
    if (decide_without_gpu(&report->inquiry.builds[build], &fault))
        return fault.ruling.reason;

    enum reason deciding = report->machine_fault;
    for (size_t i = 0; i < report->gpu_count; i++) {
        enum reason reason = report->gpus[i].answers[build].finding.reason;
        if (i == 0 || prevails(report, reason, deciding))
            deciding = reason;
    }
    return deciding;
}

bool report_is_of_arch_list(const struct report *report)
{
    return report->inquiry.build_count == 1 && !report->inquiry.builds->name;
}
