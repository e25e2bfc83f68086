/* A build as the judge sees it: a list of what it needs. Nothing in it depends on a GPU, and its
 * text is fit to show. */
#pragma once

#include "core/builds/traits.h"
#include "core/nvidia/code.h"

#define ROCM "ROCm (AMD's GPUs)"
#define XPU  "XPU (Intel's GPUs)"

enum need_kind {
    NEED_KERNELS,   /* some image of `code` fits the GPU; with no image at all, nobody can tell */
    NEED_LIBRARY,   /* `name` is found, and if it has `code`, that fits too */
    NEED_COMPILER,  /* `name` is found, and makes code that the GPU takes */
    NEED_COMPANION, /* the build's companion is for the same major CUDA as `code` */

    /* These are listed only where they are unmet, which they are on any machine. */
    NEED_REAL_DRIVER,   /* its run path leads to `found`, a stub of the driver */
    NEED_CUDA_CODE,     /* it is for the CPU, or for the other maker's GPUs that `title` names */
    NEED_READABLE,      /* its `origin` has `damage` */
    NEED_KNOWN_RELEASE, /* the catalogue lacks it */
    NEED_ANY_PACKAGE,   /* it is an empty environment */
};

enum need_class {
    REQUIRED,
    UNCLASSED, /* only the package knows whether it uses this */
    OPTIONAL,  /* for one feature, or for whoever else loads that file */
};

/* Why a need is there, and has its class. */
enum rule {
    RULE_EVERY_BUILD,
    RULE_LISTED,
    RULE_MAIN_KERNELS,
    RULE_PROGRAM,
    RULE_DOES_THE_WORK,
    RULE_OTHER_KERNELS,
    RULE_BORROWED,
    RULE_UNLOADED,
    RULE_LINKED,
    RULE_EXTENDS,
    RULE_ROW,
};

/* What is particular to a compiler that a package calls at run time. */
struct compiler {
    int cuda;                 /* 0 if it does not say */
    int first_arch, end_arch; /* it is the one in use from the first up to the end; 0 for no end */
    int oldest_arch;          /* that its caller supports */
    bool falls_back_to_ptx;   /* for a newer GPU than it knows */
    const char *variable;     /* that names another; or NULL */
};

/* Needs come in choices, and a choice in options: a package that ships one file for each CUDA
 * version loads one of them. A choice is met if all the needs of one of its options are. */
enum need_place {
    STARTS_CHOICE,
    STARTS_OPTION,
    IN_SAME_OPTION,
};

struct need {
    enum need_kind kind;
    enum need_class class; /* the same throughout a choice */
    enum need_place place;
    enum rule rule;
    const struct trait *row; /* for RULE_ROW */

    const char *origin;       /* the file that has the need; or NULL */
    const char *name;         /* that it asks for: "libcublas.so.12" */
    const char *title;        /* what people call that: "cuBLAS" */
    const char *found;        /* the file that it gets; or NULL */
    const char *feature;      /* all that needs it: "torch.compile"; or NULL */
    const char *damage;       /* "is cut off" */
    const char *kernel_names; /* a few of those in `code`; or NULL */
    struct code code;
    struct compiler compiler;
};

struct build {
    const char *name;     /* "torch 2.5.1", "libfoo.so"; NULL for an arch list */
    const char *package;  /* NULL for code that its user compiles */
    const char *version;  /* of the package, where known */
    const char *platform; /* "x86_64", "aarch64" or "windows"; NULL for none or several */
    bool is_packed;       /* as a wheel is, which may be on its way to another machine */
    struct code code;     /* its main kernels */

    const char *companion; /* the installed package that it extends, "torch"; or NULL */
    int companion_cuda;

    const struct need *needs; /* at least one, and the main ones first */
    size_t need_count;
};

/* A build of one need, with all that it points to. It cannot be moved. */
struct simple_build {
    struct build build;
    struct need need;
    struct image images[MAX_TARGETS];
};

void simple_build_make(struct simple_build *made, struct need need);

/* The need of code that is given as a list of targets. */
struct need need_of_list(const struct code *list);

/* The file that a verdict on this need is about; or NULL. */
const char *need_file(const struct need *need);

/* Its name, or "arch list". */
const char *build_name(const struct build *build);

/* Whether its code comes from a list of targets, and not from files. */
bool build_is_listed(const struct build *build);
