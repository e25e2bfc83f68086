/* The `check` form. */
#include "core/wire/json.h"

static json_t *finding_to_json(const struct finding *finding)
{
    return json_pack("{ss ss ss so}", "verdict", verdict_name(reason_verdict(finding->reason)),
                     "reason", reason_name(finding->reason), "message", finding->message, "fix",
                     json_text_or_null(finding->fix));
}

static json_t *build_to_json(const struct build *build, enum reason reason)
{
    bool has_targets = build->targets.count > 0;
    json_t *targets = json_array();
    for (size_t i = 0; i < build->targets.count; i++)
        targets = json_push(targets, json_string(target_name(build->targets.items[i]).text));
    json_t *json =
        json_pack("{ss so so sb ss}", "name", build_name(build), "targets", targets, "cuda",
                  json_text_or_null(has_targets ? cuda_name(build->toolkit).text : NULL),
                  "cuda_assumed", has_targets && build->newest_toolkit > build->toolkit, "verdict",
                  verdict_name(reason_verdict(reason)));
    if (!build->name)
        return json;
    return json_merge(json, json_pack("{ss ss? ss?}", "reason", reason_name(reason), "package",
                                      build->package, "version", build->version));
}

static json_t *ruling_to_json(const struct ruling *ruling, const struct finding *finding,
                              const char *oldest_driver)
{
    return json_merge(
        finding_to_json(finding),
        json_pack("{ss so so}", "evidence", ruling->launched ? "launched" : "predicted", "via",
                  json_text_or_null(ruling->via.arch ? target_name(ruling->via).text : NULL),
                  "oldest_driver", json_text_or_null(oldest_driver)));
}

static json_t *answer_to_json(const struct answer *answer)
{
    return json_merge(
        json_pack("{ss ss?}", "name", build_name(answer->build), "file", answer->file),
        ruling_to_json(&answer->ruling, &answer->finding, answer->oldest_driver));
}

static json_t *gpu_report_to_json(const struct report *report, size_t index)
{
    const struct gpu_report *entry = &report->gpus[index];
    json_t *json =
        json_merge(gpu_identity_to_json(entry->gpu, index),
                   ruling_to_json(&entry->ruling, &entry->finding, entry->oldest_driver));
    if (report_is_of_arch_list(report))
        return json;

    json_t *answers = json_array();
    for (size_t i = 0; i < report->inquiry.build_count; i++)
        answers = json_push(answers, answer_to_json(&entry->answers[i]));
    return json_merge(json, json_pack("{ss ss? so}", "build", build_name(entry->worst->build),
                                      "file", entry->worst->file, "builds", answers));
}

json_t *report_to_json(const struct report *report)
{
    json_t *notes = json_array(), *builds = json_array(), *gpus = json_array();
    for (size_t i = 0; i < report->note_count; i++)
        notes = json_push(notes, json_string(report->notes[i]));
    for (size_t i = 0; i < report->gpu_count; i++)
        gpus = json_push(gpus, gpu_report_to_json(report, i));
    for (size_t i = 0; i < report->inquiry.build_count; i++)
        builds = json_push(
            builds, build_to_json(&report->inquiry.builds[i], report_build_reason(report, i)));

    json_t *json = json_pack("{si}", "schema", JSON_SCHEMA);
    json = json_merge(json, finding_to_json(&report->finding));
    json =
        json_merge(json, json_pack("{so so so}", "notes", notes, "builds", builds, "gpus", gpus));
    return json_merge(json, age_to_json(report->probed_at, report->age_s));
}
