/* cuprobe check --machine */
#include "client/cli/commands.h"
#include "client/cli/fleet.h"
#include "client/cli/operands.h"
#include "client/cli/reply.h"
#include "client/cli/show_fleet.h"
#include "client/lib/check.h"
#include "core/wire/json.h"

#include <stdlib.h>
#include <sys/param.h>

/* A PyTorch release is another build on each platform, so the builds are read once for each. */
struct readings {
    struct scan scans[PLATFORM_COUNT];
    struct inquiry inquiries[PLATFORM_COUNT];
    struct facts kinds[PLATFORM_COUNT];
};

static const struct inquiry *inquiry_for(struct readings *readings,
                                         const struct arguments *arguments,
                                         const struct fleet *fleet, const char *platform,
                                         struct error *error)
{
    cuprobe_options options = operands_options(arguments);
    int place = MAX(text_find(platform_names, PLATFORM_COUNT, platform), 0);
    struct inquiry *inquiry = &readings->inquiries[place];
    struct facts *kinds = &readings->kinds[place];
    if (inquiry->builds)
        return inquiry;

    options.platform = platform_names[place];
    if (!check_read(&readings->scans[place], (const char *const *)arguments->operands,
                    arguments->operand_count, &options, inquiry, error))
        return NULL;
    TEXT_SET(kinds->platform, "%s", options.platform);
    fleet_add_kinds(fleet, options.platform, kinds);
    inquiry->fleet = kinds;
    return inquiry;
}

static void add_note(void *report, const char *note)
{
    report_add_note(report, note);
}

static bool judge_groups(struct fleet *fleet, const struct arguments *arguments,
                         struct readings *readings, struct report *reports, struct error *error)
{
    for (size_t i = 0; arguments->options.platform && i < fleet->group_count; i++)
        TEXT_SET(fleet->groups[i].facts.platform, "%s", arguments->options.platform);

    for (size_t i = 0; i < fleet->group_count; i++) {
        const struct node_group *group = &fleet->groups[i];
        const struct inquiry *inquiry =
            inquiry_for(readings, arguments, fleet, group->facts.platform, error);
        if (!inquiry)
            return false;
        if (group->trouble.message[0]
                ? !report_trouble(&reports[i], inquiry, &group->trouble)
                : !report_answer(&reports[i], inquiry, &group->facts, &(struct view){0}))
            return fail(error, "out of memory");
        fleet_visit_doubts(fleet, add_note, &reports[i]);
    }
    return true;
}

/* The worst group's report, with every group's beside it. */
static json_t *fleet_to_json(const struct fleet *fleet, const struct report *reports,
                             const struct report *worst)
{
    json_t *machines = json_array();
    for (size_t i = 0; i < fleet->group_count; i++) {
        const struct node_group *group = &fleet->groups[i];
        json_t *json =
            json_pack("{sO sb sb so so}", "hosts", group->hosts, "partial", group->facts.is_partial,
                      "old", group->is_old, "platform", json_text_or_null(group->facts.platform),
                      "driver", json_text_or_null(group->facts.driver.level.version));
        machines = json_push(machines, json_merge(json, report_to_json(&reports[i])));
    }
    return json_merge(report_to_json(worst), json_pack("{so}", "machines", machines));
}

static int reply_fleet(const struct arguments *arguments, const struct fleet *fleet,
                       const struct report *reports)
{
    const struct report *worst = reports;
    for (size_t i = 1; i < fleet->group_count; i++)
        if (reason_severity(reports[i].overall.result.reason) >
            reason_severity(worst->overall.result.reason))
            worst = &reports[i];

    int exit_code = (int)reason_verdict(worst->overall.result.reason);
    if (arguments->style == STYLE_JSON)
        return reply_json(json_into_line(fleet_to_json(fleet, reports, worst)), exit_code);
    if (arguments->style == STYLE_TEXT)
        show_fleet(fleet, reports);
    return exit_code;
}

int check_fleet(const struct arguments *arguments)
{
    struct fleet fleet = {0};
    struct readings readings = {0};
    struct error error = {.message = "out of memory"};
    if (!fleet_read(&fleet, arguments, &error))
        return reply_refusal(arguments, error.message);

    struct report *reports = calloc(fleet.group_count, sizeof *reports);
    int exit_code = reports && judge_groups(&fleet, arguments, &readings, reports, &error)
                        ? reply_fleet(arguments, &fleet, reports)
                        : reply_refusal(arguments, error.message);
    for (size_t i = 0; reports && i < fleet.group_count; i++)
        report_clear(&reports[i]);
    free(reports);
    for (size_t i = 0; i < PLATFORM_COUNT; i++) {
        scan_clear(&readings.scans[i]);
        facts_clear(&readings.kinds[i]);
    }
    fleet_clear(&fleet);
    return exit_code;
}
