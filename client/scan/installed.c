#include "client/scan/installed.h"

#include "client/scan/listing.h"
#include "client/scan/packages/record.h"
#include "client/scan/python/modules.h"

#include <string.h>

/* The one package that has this module: cupy-cuda12x for cupy. NULL for none, or for several. */
static struct distribution *find_owner(const struct environment *environment,
                                       const struct node *site, const char *name)
{
    struct distribution *owner = NULL;
    EACH (distribution, environment->distributions) {
        const text_list *tops =
            (*distribution)->root == site ? distribution_tops(*distribution) : &(text_list){0};
        if (text_find(tops->items, tops->count, name) < 0)
            continue;
        if (owner)
            return NULL;
        owner = *distribution;
    }
    return owner;
}

/* A module, or a folder with an __init__.py or an extension in it. */
static struct node *find_site_of_module(const struct environment *environment, const char *name)
{
    static const char *const forms[] = {"/__init__.py", "/*.so", "/*/__init__.py", ".*so", ".py"};
    struct node *site = module_site(environment, name);
    text_list found = {0};
    for (size_t i = 0; site && i < COUNT(forms) && !found.count; i++)
        tree_glob(site, pool_print(environment->system->pool, "%s%s", name, forms[i]), &found);
    return found.count ? site : NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): scan->named lets no package in twice */
static void add_package(struct scan *scan, struct package *package)
{
    struct assembly assembly = listing_add_build(scan, package);
    if (assembly.build.companion && assembly.shows_cuda && !package->damaged.count)
        installed_read_package(scan, package->environment, assembly.build.companion);
}

/* NOLINTNEXTLINE(misc-no-recursion): scan->named lets no package in twice */
static void add_distribution(struct scan *scan, struct environment *environment,
                             struct distribution *distribution)
{
    struct package package =
        package_installed(environment, distribution->name, distribution->version);
    const struct trait *plugins = package_trait(&package, HAS_PLUGINS);
    bool has_plugins = false;
    if (!table_add(&scan->pool, &scan->named, distribution, NULL, distribution))
        return;

    EACH (plugin, environment->distributions)
        if (plugins && !(*plugin)->is_condas &&
            trait_matches(plugins->value, package_key((*plugin)->name).text) &&
            distribution_find(environment, (*plugin)->name) == *plugin) {
            add_distribution(scan, environment, *plugin);
            has_plugins = true;
        }
    if (has_plugins)
        return;
    record_read_files(&package, distribution);
    add_package(scan, &package);
}

/* NOLINTNEXTLINE(misc-no-recursion): scan->named lets no package in twice */
bool installed_read_package(struct scan *scan, struct environment *environment, const char *name)
{
    struct distribution *distribution = distribution_find(environment, name);
    struct node *site = distribution ? NULL : find_site_of_module(environment, name);
    if (site)
        distribution = find_owner(environment, site, name);
    if (distribution) {
        add_distribution(scan, environment, distribution);
    } else if (site && table_add(&scan->pool, &scan->named, site, name, site)) {
        struct package package = package_installed(environment, name, NULL);
        record_read_module(&package, site, name);
        add_package(scan, &package);
    }
    return distribution || site;
}
