/* The lines of --why. */
#include "client/cli/show.h"

#include "client/cli/show_style.h"

#include <stdio.h>

static void show_detail(const char *label, const char *text)
{
    if (!text)
        return;
    fputs("        ", stdout);
    paint(DIM, label);
    printf(" %s\n", text);
}

static void show_need(const struct result *result)
{
    const struct need *need = result->need;
    fputs(need->place == IN_SAME_OPTION  ? "      "
          : need->place == STARTS_OPTION ? "   or "
                                         : "    - ",
          stdout);
    show_mark(reason_verdict(result->reason));
    printf("%s%s%s", need_kind_name(need), need->name ? " " : "", need->name ? need->name : "");
    if (need->origin)
        printf(need->kind == NEED_KERNELS ? " in %s" : " for %s", need->origin);
    if (result->via.arch || result->reason != REASON_NATIVE)
        printf(": %s", reason_title(result->reason));
    printf(result->via.arch ? ", by %s\n" : "\n", target_name(result->via).text);

    show_detail("found:", need->found);
    if (need->compiler.cuda)
        show_detail("from CUDA:", cuda_name(need->compiler.cuda).text);
    if (need->code.image_count) {
        paint(DIM, "        targets:");
        show_targets(&need->code);
    }
    show_detail("kernels include:",
                result->reason == REASON_NO_KERNEL_IMAGE ? need->kernel_names : NULL);
    show_detail("only for:", need->feature);
    fputs("        ", stdout);
    paint(DIM, need_class_name(need));
    printf(", as %s\n", need_describe_rule(need).text);
}

void show_needs(const struct entry *entry)
{
    EACH (result, entry->needs)
        show_need(result);
}
