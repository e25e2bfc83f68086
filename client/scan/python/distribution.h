/* Installed packages, by the records that their installers leave. */
#pragma once

#include "client/scan/python/environment.h"

struct distribution {
    struct node *record; /* x-1.0.dist-info, x.egg-info, EGG-INFO, or conda-meta/x-1.0-0.json */
    struct node *root;   /* that its recorded paths start from */
    const char *name;
    const char *version; /* empty if the record's name lacks it */
    bool is_condas;
    struct distribution *next_of_name; /* further along the path */
    text_list tops;                    /* once distribution_tops() has been asked */
};

void distributions_add_site(struct environment *environment, struct node *site);
void distributions_add_conda(struct environment *environment, struct node *prefix);

/* Takes the name and the version out of a record's name. */
struct distribution distribution_named(struct pool *pool, const char *record_name);

/* The one of this name that Python gets the modules of; or NULL. */
struct distribution *distribution_find(const struct environment *environment, const char *name);

/* The files and folders that it has directly in its site. */
const text_list *distribution_tops(struct distribution *distribution);

/* What it is imported as, for a record without a true list of files. */
text_list distribution_import_names(const struct distribution *distribution);

/* One of the record's files, for the caller to free; or NULL. */
char *distribution_read(const struct distribution *distribution, const char *file);

/* Cuts a line of RECORD, which is CSV, down to its path. *line is left at the next field. */
char *distribution_take_path(char **line);
