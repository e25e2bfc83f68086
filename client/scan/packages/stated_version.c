#include "client/scan/packages/stated_version.h"

#include "core/builds/build.h"

#include <string.h>

/* The quoted value in a line such as: cuda: Optional[str] = '12.4'. NULL for None. */
static const char *value_of(const char *source, const char *name)
{
    for (const char *line = source; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (!text_skip(&line, name) || !strchr(" :=", *line))
            continue;
        line += strcspn(line, "=\n");
        line += strspn(line, "= ");
        return *line == '\'' || *line == '"' ? line + 1 : NULL;
    }
    return NULL;
}

struct stated_version stated_version_read(struct node *file)
{
    struct stated_version found = {0};
    char *source = tree_read(file, NULL);
    const char *version = value_of(source, "__version__"), *cuda = value_of(source, "cuda");
    if (source && version && strstr(source, "\ncuda")) {
        TEXT_SET(found.version, "%.*s", (int)strcspn(version, "'\"\n"), version);
        found.cuda = cuda ? cuda_take(&cuda) : 0;
        found.other_backend = value_of(source, "hip") ? ROCM : value_of(source, "xpu") ? XPU : NULL;
    }
    free(source);
    return found;
}
