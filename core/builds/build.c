#include "core/builds/build.h"

void simple_build_make(struct simple_build *made, struct need need)
{
    for (size_t i = 0; i < need.code.image_count; i++)
        made->images[i] = need.code.images[i];
    made->need = need;
    made->need.code.images = made->images;
    made->build = (struct build){.code = made->need.code, .needs = &made->need, .need_count = 1};
}

struct need need_of_list(const struct code *list)
{
    return (struct need){NEED_KERNELS, REQUIRED, .rule = RULE_LISTED, .code = *list};
}

const char *need_file(const struct need *need)
{
    if (need->kind == NEED_KERNELS && !need->code.image_count)
        return NULL;
    return need->found ? need->found : need->origin;
}

const char *build_name(const struct build *build)
{
    return build->name ? build->name : "arch list";
}

bool build_is_listed(const struct build *build)
{
    return build->needs->rule == RULE_LISTED;
}
