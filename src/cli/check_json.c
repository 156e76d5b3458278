#include "cli/check_json.h"

#include "cli/check_counts.h"
#include "cli/options/decisions.h"
#include "cli/print.h"
#include "cli/summary.h"

static void add_site(json_t *object, const struct site *site, bool stacks) {
    json_object_set_new(object, "file", json_of_text(site->file));
    json_object_set_new(object, "line", site->line ? json_integer(site->line) : json_null());
    json_object_set_new(object, "function", json_of_text(site->function));
    if (stacks)
        json_object_set_new(object, "stack", json_of_list(&site->frames));
}

static json_t *remark_json(const struct remark *remark, bool stacks) {
    if (!remark->text)
        return json_null();
    json_t *object = json_pack("{s:o, s:o, s:I}", "text", json_of_text(remark->text), "step",
                               json_of_number(remark->step), "tid", (json_int_t)remark->tid);
    add_site(object, &remark->site, stacks);
    return object;
}

static json_t *decisions_json(const struct dossier *dossier, bool stacks) {
    json_t *array = decisions_to_json(&dossier->story);
    for (size_t i = 0; i < dossier->story.hold_count; i++) {
        json_t *item = json_array_get(array, i);
        add_site(item, &dossier->holds[i].site, stacks);
        json_object_set_new(item, "point", json_of_text(dossier->story.holds[i].point));
        json_object_set_new(item, "meanwhile", remark_json(&dossier->holds[i].meanwhile, stacks));
    }
    return array;
}

static json_t *findings_json(const struct verdict *verdict) {
    json_t *array = json_array();
    for (size_t i = 0; verdict && i < verdict->findings.count; i++) {
        const struct finding *finding = &verdict->findings.items[i];
        json_array_append_new(
            array, json_pack("{s:s, s:o, s:o, s:I, s:I}", "property", finding->property, "text",
                             json_of_text(finding->text), "step", json_of_number(finding->step),
                             "pid", (json_int_t)finding->pid, "tid", (json_int_t)finding->tid));
    }
    return array;
}

json_t *check_json(const struct dossier *dossier, bool stacks) {
    const struct search_result *result = dossier->result;
    json_t *object = json_object();
    json_object_set_new(object, "found", json_boolean(dossier_found(dossier)));
    json_object_set_new(object, "tried", json_of_number(result->tried));
    json_object_set_new(object, "passing", summary_json_id(dossier->passing));
    json_object_set_new(object, "failing", summary_json_id(dossier->failing));
    json_object_set_new(object, "cause",
                        json_of_text(result->found ? cause_name(result->different.cause) : NULL));
    json_object_set_new(object, "decisions", decisions_json(dossier, stacks));
    json_object_set_new(object, "unperturbed", summary_json_id(dossier->unperturbed));
    json_object_set_new(object, "perturbed", summary_json_id(dossier->different));
    json_object_set_new(object, "parting",
                        result->found
                            ? json_pack("{s:o, s:o}", "unperturbed",
                                        json_of_text(dossier->parting[0].text), "perturbed",
                                        json_of_text(dossier->parting[1].text))
                            : json_null());
    json_object_set_new(object, "failure",
                        json_of_text(dossier->verdict ? dossier->verdict->title : NULL));
    json_object_set_new(object, "findings", findings_json(dossier->verdict));
    illegal_add_json(object, &dossier->illegal);
    if (dossier->unperturbed->spec.derivation)
        json_object_set_new(object, "differences",
                            json_incref(dossier->differences) ?: json_array());
    json_object_set_new(object, "epoch", json_of_number(dossier->unperturbed->spec.epoch));
    json_object_set_new(object, "runs", json_of_number(result->runs));
    check_counts_add_json(object, &result->verdicts);
    json_object_set_new(object, "stopped", json_boolean(result->end == SEARCH_STOPPED));
    json_object_set_new(object, "untested", json_of_text(result->unperturbed_verdict.untested));
    return object;
}
