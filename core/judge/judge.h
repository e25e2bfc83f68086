/* Decides whether a build runs on a GPU. core/judge/explain.h puts the ruling into words. */
#pragma once

#include "core/builds/build.h"
#include "core/machine/view.h"
#include "core/nvidia/rules.h"

/* One build on one GPU. */
struct question {
    const struct build *build;
    const struct gpu *gpu;
    const struct release *driver;
    const struct view *view;
    const struct facts *machine; /* of the GPU, for a fix that suits the others too; or NULL */
};

/* For one of the machine's GPUs, with no build yet. */
struct question question_about(const struct facts *machine, size_t gpu, const struct view *view);

/* What a reason alone does not say. */
enum circumstance {
    PLAINLY,
    DRIVER_PREDATES_GPU,
    DRIVER_DROPPED_GPU,
    CUBINS_ARE_IGNORED,
    CUBIN_IS_MISLABELLED,
    DEPENDS_ON_JETPACK,
    DEPENDS_ON_KINDS,
    DRIVER_IS_UNLISTED,
    DRIVER_CANNOT_UNPACK,
    JIT_IS_OLDER, /* than the driver, as a launch showed */
    HOLDS_NO_KERNELS,
    MAY_GO_UNUSED, /* the driver cannot load a file that the build might not need */
    ONLY_SIDE_FITS,
    TORCH_HAS_OTHER_CUDA,
    COMPILER_IS_UNREAD,
    GPU_IS_UNSUPPORTED,
};

struct ruling {
    enum reason reason;
    enum circumstance circumstance;
    bool launched;           /* launches decided it, not rules */
    struct target via;       /* the image that the driver would pick, if any */
    struct driver_need need; /* the oldest driver for that image on this GPU */
};

struct ruling judge(const struct question *question);

/* Whether the GPU's state or its driver settles the question, whatever the build. */
bool judge_gpu_alone(const struct question *question, struct ruling *ruling);

/* Puts a reason that comes from rules in the place of the ruling's own. */
struct ruling ruling_overrule(struct ruling ruling, enum reason reason, enum circumstance because);

/* The newest CUDA that the question's driver supports, or might. */
int judge_driver_cuda(const struct question *question);

/* The newest toolkit whose images of this kind that driver loads. */
int judge_newest_toolkit(const struct question *question, enum image_kind kind);
