#include "core/wire/json.h"

#include <stdlib.h>
#include <string.h>

char *json_into_line(json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT);
    json_decref(value);
    size_t length = text ? strlen(text) : 0;
    char *line = text ? realloc(text, length + 2) : NULL;
    if (line)
        memcpy(line + length, "\n", 2);
    else
        free(text);
    return line;
}

json_t *refusal_to_json(const char *code, const char *message)
{
    return json_pack("{ss ss}", "error", code, "message", message);
}

bool refusal_from_json(json_t *json, struct refusal *refusal)
{
    const char *code, *message, *fix = "";
    if (json_unpack(json, "{ss ss s?s}", "error", &code, "message", &message, "fix", &fix) != 0)
        return false;
    TEXT_CLEAN(refusal->fix, fix);
    TEXT_CLEAN(refusal->code, code);
    TEXT_CLEAN(refusal->message, message);
    return true;
}

json_t *json_text_or_null(const char *text)
{
    return text && text[0] ? json_string(text) : json_null();
}

json_t *json_push(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_merge(json_t *object, json_t *fields)
{
    if (json_object_update_new(object, fields) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *gpu_identity_to_json(const struct gpu *gpu, size_t index)
{
    return json_pack("{si so so so}", "index", (int)index, "uuid", json_text_or_null(gpu->uuid),
                     "name", json_text_or_null(gpu->name), "cc",
                     json_text_or_null(gpu->arch ? arch_name(gpu->arch).text : NULL));
}

json_t *age_to_json(const char *probed_at, int64_t age_s)
{
    return json_pack("{so so}", "probed_at", json_text_or_null(probed_at), "age_seconds",
                     probed_at[0] ? json_integer(age_s) : json_null());
}
