#include "client/cli/show.h"

#include "client/cli/show_style.h"
#include "core/judge/explain.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    WIDEST_ALIGNED_NAME = 40
};

static const char *colour_of(enum verdict verdict)
{
    return verdict == VERDICT_RUNS ? GREEN : verdict == VERDICT_FAILS ? RED : YELLOW;
}

void show_mark(enum verdict verdict)
{
    paint(colour_of(verdict), verdict == VERDICT_RUNS ? "✓" : verdict == VERDICT_FAILS ? "✗" : "?");
    putchar(' ');
}

/* "GPU 0-3  Tesla T4 (sm_75)" */
static void show_gpus(const struct gpu *gpu, size_t first, size_t last)
{
    printf("GPU %zu", first);
    if (last > first)
        printf("-%zu", last);
    if (gpu->arch)
        printf(gpu->name[0] ? "  %s (sm_%d)" : "  %ssm_%d", gpu->name, gpu->arch);
}

static void show_verdict(enum reason reason)
{
    struct word verdict;
    TEXT_SET(verdict.text, "%s: %s", verdict_name(reason_verdict(reason)), reason_title(reason));
    paint(colour_of(reason_verdict(reason)), verdict.text);
    putchar('\n');
}

/* A sentence on each line, and then the fix. */
static void show_indented(const struct finding *finding, const char *indent)
{
    for (const char *sentence = finding->message; *sentence;) {
        const char *stop = strstr(sentence, ". ");
        int length = stop ? (int)(stop - sentence) + 1 : (int)strlen(sentence);
        printf("%s%.*s\n", indent, length, sentence);
        sentence += length + (stop != NULL);
    }
    if (finding->fix[0]) {
        fputs(indent, stdout);
        paint(BOLD, "Fix:");
        printf(" %s\n", finding->fix);
    }
}

void show_words(const struct finding *finding)
{
    show_indented(finding, "  ");
}

void show_note(const char *note)
{
    paint(DIM, "Note:");
    printf(" %s\n", note);
}

void show_finding(const struct finding *finding)
{
    show_mark(reason_verdict(finding->reason));
    show_verdict(finding->reason);
    show_words(finding);
    if (finding->reason == REASON_NO_DRIVER || finding->reason == REASON_NO_GPU)
        puts("  You can still ask about any GPU: cuprobe check torch==2.7.0 --gpu \"RTX 5090\"");
}

static bool are_alike(const struct gpu *a, const struct finding *of_a, const struct gpu *b,
                      const struct finding *of_b)
{
    return a->arch == b->arch && a->state == b->state && strcmp(a->name, b->name) == 0 &&
           of_a->reason == of_b->reason && strcmp(of_a->message, of_b->message) == 0 &&
           strcmp(of_a->fix, of_b->fix) == 0;
}

static void show_understood(const struct build *build)
{
    paint(DIM, "Read as:");
    for (size_t i = 0; i < build->targets.count; i++)
        printf(" %s", target_name(build->targets.items[i]).text);
    putchar('\n');
}

/* A message starts with the build's name, which the line above it has given already. */
static struct finding without_name(const struct answer *answer)
{
    struct finding finding = answer->finding;
    const char *rest = answer->finding.message;
    bool is_named = text_skip(&rest, build_name(answer->build));
    bool starts_sentence = is_named && text_skip(&rest, ": ");
    if (starts_sentence || (is_named && text_skip(&rest, ", ")))
        TEXT_SET(finding.message, "%c%s", starts_sentence ? toupper((unsigned char)*rest) : *rest,
                 rest + 1);
    return finding;
}

/* One line for a build that runs; the whole story for any other. */
static void show_answer(const struct answer *answer, int name_width)
{
    enum reason reason = answer->finding.reason;
    fputs("  ", stdout);
    show_mark(reason_verdict(reason));
    printf("%-*s  ", name_width, build_name(answer->build));
    if (reason_verdict(reason) != VERDICT_RUNS) {
        struct finding words = without_name(answer);
        show_verdict(reason);
        show_indented(&words, "    ");
        return;
    }
    printf("%s%s", target_name(answer->ruling.via).text,
           reason == REASON_JIT ? " through the JIT (slow first start)" : "");
    if (answer->oldest_driver)
        printf(", from driver %s", answer->oldest_driver);
    putchar('\n');
}

static void show_answers(const struct report *report, const struct gpu_report *entry)
{
    size_t width = 0;
    for (size_t i = 0; i < report->inquiry.build_count; i++)
        width = MAX(width, strlen(build_name(entry->answers[i].build)));
    for (size_t i = 0; i < report->inquiry.build_count; i++)
        show_answer(&entry->answers[i], (int)MIN(width, WIDEST_ALIGNED_NAME));
}

static bool have_same_answers(const struct report *report, const struct gpu_report *a,
                              const struct gpu_report *b)
{
    for (size_t i = 0; i < report->inquiry.build_count; i++)
        if (!are_alike(a->gpu, &a->answers[i].finding, b->gpu, &b->answers[i].finding))
            return false;
    return true;
}

static void show_age(const char *probed_at, int64_t age_s)
{
    struct word words;
    if (!probed_at[0])
        return;
    TEXT_SET(words.text, "Probed %s ago.", text_duration(age_s).text);
    paint(DIM, words.text);
    putchar('\n');
}

void show_report(const struct report *report)
{
    bool is_of_list = report_is_of_arch_list(report), has_named_targets = false;
    if (report->gpu_count == 0)
        show_finding(&report->finding);

    for (size_t first = 0, next; first < report->gpu_count; first = next) {
        const struct gpu_report *entry = &report->gpus[first];
        for (next = first + 1; next < report->gpu_count; next++)
            if (!have_same_answers(report, entry, &report->gpus[next]))
                break;
        show_mark(reason_verdict(entry->finding.reason));
        show_gpus(entry->gpu, first, next - 1);
        fputs("  ", stdout);
        show_verdict(entry->finding.reason);
        if (is_of_list || reason_is_machines(entry->finding.reason))
            show_words(&entry->finding);
        else
            show_answers(report, entry);
        has_named_targets |= entry->finding.reason == REASON_NO_KERNEL_IMAGE;
    }
    if (is_of_list && report->gpu_count > 0 && !has_named_targets)
        show_understood(report->inquiry.builds);
    for (size_t i = 0; i < report->note_count; i++)
        show_note(report->notes[i]);
    show_age(report->probed_at, report->age_s);
}

void show_facts(const struct facts *facts, const struct view *view)
{
    const struct driver *driver = &facts->driver;
    struct finding finding, following;

    if (driver->release.cuda)
        printf("Driver %s%sfor CUDA %s\n", driver->release.version,
               driver->release.version[0] ? " " : "", cuda_name(driver->release.cuda).text);
    if (facts->gpu_count == 0) {
        explain_no_gpu(driver, view, &finding);
        show_finding(&finding);
    }
    for (size_t first = 0, next; first < facts->gpu_count; first = next) {
        const struct gpu *gpu = &facts->gpus[first];
        explain_gpu(gpu, &finding);
        for (next = first + 1; next < facts->gpu_count; next++) {
            explain_gpu(&facts->gpus[next], &following);
            if (!are_alike(gpu, &finding, &facts->gpus[next], &following))
                break;
        }
        show_mark(reason_verdict(finding.reason));
        show_gpus(gpu, first, next - 1);
        putchar('\n');
        show_words(&finding);
    }
    show_age(facts->probed_at, facts->age_s);
}
