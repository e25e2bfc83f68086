#include "core/builds/archlist.h"

#include "core/builds/archword.h"
#include "core/util/paste.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#define SPACES     " \t\r\n"
#define SEPARATORS SPACES ",;\"'`\\[](){}="

/* What the variable in front says about the words after it. */
enum dialect {
    DIALECT_COMMON,
    DIALECT_CUBINS_ONLY, /* OpenCV's CUDA_ARCH_BIN */
    DIALECT_PTX_ONLY,    /* OpenCV's CUDA_ARCH_PTX */
    DIALECT_BAZEL,       /* TF_CUDA_COMPUTE_CAPABILITIES, where PTX comes with its cubin */
};

struct parser {
    const char *rest;
    char word[256];
    char follower; /* the first character after the word that is not a space */
    bool starts_line;
    bool appends; /* "+=" follows */
    enum dialect dialect;
    struct arch_word last;        /* for a "+PTX" that stands apart */
    struct arch_word arch_option; /* nvcc keeps only the last -arch */
    bool has_code_option;         /* and with -code, -arch adds no image */
    bool gencode_lacks_code;
    bool mentions_code;
    size_t variables;
    struct word last_variable;
    struct quotation unrelated_variable;
    struct code *code;
    struct error *error;
};

#define WORD_IS(parser, ...) word_is(parser, (const char *[]){__VA_ARGS__, NULL})

static bool word_is(const struct parser *parser, const char *const *choices)
{
    while (*choices && strcasecmp(parser->word, *choices) != 0)
        choices++;
    return *choices != NULL;
}

static bool next_word(struct parser *parser)
{
    const char *start = parser->rest + strspn(parser->rest, SEPARATORS);
    while (*start == '#') {
        start += strcspn(start, "\r\n");
        start += strspn(start, SEPARATORS);
    }
    size_t length = strcspn(start, SEPARATORS), gap = (size_t)(start - parser->rest);
    parser->starts_line = !parser->word[0] || memchr(parser->rest, '\n', gap);

    /* Make's "+=", ":=" and "?=" are an "=" too. */
    if (length > 1 && start[length] == '=' && strchr("+:?", start[length - 1]))
        length--;
    const char *after = start + length + strspn(start + length, " \t");
    bool is_operator = *after && strchr("+:?", *after) && after[1] == '=';
    parser->appends = is_operator && *after == '+';
    parser->follower = after[is_operator];
    parser->rest = is_operator ? after + 1 : start + length;

    bool ends_sentence = length > 1 && start[length - 1] == '.';
    TEXT_SET(parser->word, "%.*s", (int)length - ends_sentence, start);
    return length > 0;
}

static bool refuse(const struct parser *parser, const char *why)
{
    return fail(parser->error, "'%s' %s", text_cleaned(parser->word).text, why);
}

static bool parse_word(const struct parser *parser, struct arch_word *parsed)
{
    if (WORD_IS(parser, "all", "all-major", "common", "native", "auto"))
        return refuse(parser, "depends on where the code was built; name the targets instead");
    if (!archword_parse(parser->word, parsed)) {
        TEXT_SET(parser->error->unknown_word.text, "%s", parser->word);
        return refuse(parser, "is not a target such as sm_86, compute_86, 8.6+PTX or 86-real");
    }
    if (!target_may_exist(target_make(CUBIN, parsed->arch, parsed->suffix)))
        return refuse(parser, "is not a target that any CUDA toolkit has");
    return true;
}

static bool add(struct parser *parser, struct arch_word word)
{
    parser->last = word;
    parser->code->kinds_are_unknown |= !word.kind_is_known;
    for (enum image_kind kind = CUBIN; kind <= PTX; kind++)
        if (word.holds & 1U << kind &&
            !code_add(parser->code,
                      (struct image){.target = target_make(kind, word.arch, word.suffix)}))
            return fail(parser->error, "the list has more than %d targets", MAX_TARGETS);
    return true;
}

static bool read_target(struct parser *parser)
{
    struct arch_word word;
    if (!parse_word(parser, &word))
        return false;
    if (parser->dialect == DIALECT_CUBINS_ONLY)
        word.holds = HOLDS_CUBIN;
    else if (parser->dialect == DIALECT_PTX_ONLY)
        word.holds = HOLDS_PTX;
    else if (parser->dialect == DIALECT_BAZEL && strncasecmp(parser->word, "sm", 2) != 0)
        word.holds = HOLDS_BOTH;
    return add(parser, word);
}

static bool read_name(struct parser *parser, const char *list)
{
    /* In "Ampere(8.0, 8.6)" the name is only a label. */
    if (parser->follower == '(')
        return true;
    const char *rest = parser->rest;
    for (parser->rest = list; next_word(parser);)
        if (!read_target(parser))
            return false;
    parser->rest = rest;
    return true;
}

static bool read_option_value(struct parser *parser, struct arch_word *value)
{
    struct quotation option = text_cleaned(parser->word);
    if (!next_word(parser))
        return fail(parser->error, "'%s' has no target after it", option.text);
    return parse_word(parser, value);
}

static bool read_variable(struct parser *parser)
{
    const char *name = parser->word;
    bool is_about_archs = strcasestr(name, "arch") || strcasestr(name, "capabilit") ||
                          strcasestr(name, "gencode") || strcasestr(name, "flags");
    bool is_requirement = strncmp(parser->rest + strspn(parser->rest, " "), "==", 2) == 0;
    if (is_requirement || strcasestr(name, "version") || strcasestr(name, "devices") ||
        WORD_IS(parser, "cuda", "cudatoolkit", "cuda-toolkit", "pytorch-cuda", "cudnn", "torch",
                "pytorch", "python", "driver"))
        return refuse(parser, "does not hold an arch list");
    /* `cuobjdump | grep arch` repeats its word, but a shell would keep only the last list. */
    if (!parser->appends && !WORD_IS(parser, "arch") &&
        strcmp(name, parser->last_variable.text) == 0)
        return refuse(parser, "is set twice; give the one that counts");
    TEXT_SET(parser->last_variable.text, "%s", name);
    if (!is_about_archs)
        parser->unrelated_variable = text_cleaned(name);
    parser->variables++;
    parser->dialect = strcasestr(name, "ARCH_BIN")               ? DIALECT_CUBINS_ONLY
                      : strcasestr(name, "ARCH_PTX")             ? DIALECT_PTX_ONLY
                      : strcasestr(name, "COMPUTE_CAPABILITIES") ? DIALECT_BAZEL
                                                                 : DIALECT_COMMON;
    return true;
}

/* The "arch=compute_86" of a -gencode, with or without that flag in front. */
static bool is_virtual_arch(const struct parser *parser)
{
    return WORD_IS(parser, "arch") && parser->follower == '=' &&
           (parser->gencode_lacks_code || parser->mentions_code);
}

/* Words that come along with a list and say nothing of it. */
static bool is_filler(const struct parser *parser)
{
    const char *word = parser->word;
    bool is_line_number = text_take_number(&word) >= 0 && strcmp(word, ":") == 0;
    bool is_lto = strncasecmp(parser->word, "lto_", 4) == 0; /* for the linker; never loaded */
    bool starts_cuobjdump_line =
        WORD_IS(parser, "ELF", "PTX") && strncasecmp(parser->rest, " file", 5) == 0;
    bool is_bullet = parser->starts_line && WORD_IS(parser, "-"); /* elsewhere it is a range */
    return is_line_number || is_lto || starts_cuobjdump_line || is_bullet ||
           WORD_IS(parser, "export", "env", "arg", "set", "file", "nvcc", "os.environ", "-D");
}

static bool check_gencode_is_whole(const struct parser *parser)
{
    return !parser->gencode_lacks_code ||
           fail(parser->error, "a -gencode flag has no code=, so it builds nothing");
}

static bool read_word(struct parser *parser)
{
    struct arch_word ignored;
    const char *named_list = archword_expand_name(parser->word);

    if (WORD_IS(parser, "-gencode", "--generate-code")) {
        bool previous_is_whole = check_gencode_is_whole(parser);
        parser->gencode_lacks_code = true;
        return previous_is_whole;
    }
    if (WORD_IS(parser, "code") && parser->follower == '=') {
        parser->gencode_lacks_code = false;
        return true;
    }
    if (is_virtual_arch(parser))
        return read_option_value(parser, &ignored);
    if (WORD_IS(parser, "-arch", "--gpu-architecture"))
        return read_option_value(parser, &parser->arch_option);
    if (WORD_IS(parser, "-code", "--gpu-code"))
        return parser->has_code_option = true;
    if (WORD_IS(parser, "+PTX") && parser->last.arch) {
        parser->last.holds = HOLDS_PTX;
        return add(parser, parser->last);
    }
    if (strcmp(parser->word, "CACHE") == 0) { /* the rest of CMake's set() describes the variable */
        parser->rest += strcspn(parser->rest, "\n");
        return true;
    }
    if (is_filler(parser))
        return true;
    if (named_list)
        return read_name(parser, named_list);

    /* CMake's set() and Docker's ENV put no "=" after the name. */
    bool is_assigned = parser->follower == '=' || strcasestr(parser->word, "CUDA_ARCH");
    bool is_name = isalpha((unsigned char)parser->word[0]) || !strncasecmp(parser->word, "-D", 2);
    if (is_assigned && is_name && !strpbrk(parser->word, ".<>~!"))
        return read_variable(parser);
    return read_target(parser);
}

/* -arch=sm_90a is short for sm_90a, compute_90a and compute_90. */
static bool add_arch_option(struct parser *parser)
{
    struct arch_word exact = parser->arch_option;
    if (!exact.arch || parser->has_code_option)
        return true;
    exact.holds |= HOLDS_PTX;
    struct arch_word plain = {.arch = exact.arch, .holds = HOLDS_PTX, .kind_is_known = true};
    return add(parser, exact) && add(parser, plain);
}

bool archlist_parse_plain(const char *text, struct code *code, struct error *error)
{
    struct parser parser = {.rest = text, .code = code, .error = error};
    parser.mentions_code = strcasestr(text, "code") != NULL;
    error->unknown_word.text[0] = '\0';
    *code = (struct code){.images = code->images};

    while (next_word(&parser))
        if (!read_word(&parser))
            return false;
    if (!check_gencode_is_whole(&parser) || !add_arch_option(&parser))
        return false;
    if (parser.variables > 1 && parser.unrelated_variable.text[0])
        return fail(error, "'%s' does not hold an arch list", parser.unrelated_variable.text);
    if (code->image_count == 0)
        return fail(error, "the arch list is empty");
    code_infer_toolkit(code);
    return true;
}

/* Messages with a list inside: it follows `opening`, up to the line's end or `closing`. */
static const struct {
    const char *opening, *closing;
} messages[] = {
    {"supports CUDA capabilities", "If you want"}, /* PyTorch's warning */
    {"NVCC architecture flags:", " - "},           /* torch.__config__.show() */
    {"arch flags", "\n"},                          /* detectron2's report */
    {"ARCHS =", "|"},                              /* llama.cpp's banner */
};

/* PyTorch's newer warning has a line for each target: "- 8.0 which supports hardware CC ...". */
static void keep_words_before(char *text, const char *phrase)
{
    char *to = text;
    for (char *from = text, *found; (found = strcasestr(from, phrase));) {
        char *word = found;
        while (word > from && !strchr(SPACES, word[-1]))
            word--;
        from = found + strlen(phrase);
        while (word <= found)
            *to++ = *word++;
    }
    if (to > text)
        *to = '\0';
}

/* A line that starts as a list would is the rest of the one before. */
static void cut_after_wrapped_line(char *text)
{
    for (char *end = text; (end = strchr(end, '\n')); end++) {
        struct parser next = {.rest = end};
        struct arch_word unused;
        next_word(&next);
        if (!archword_parse(next.word, &unused) && !WORD_IS(&next, "-gencode", "arch", "code")) {
            *end = '\0';
            return;
        }
    }
}

/* Narrows *text to the list inside a message that we know, if it is one. */
static bool cut_out_list(char **text, struct error *error)
{
    keep_words_before(*text, " which supports hardware CC");
    for (size_t i = 0; i < COUNT(messages); i++) {
        char *opening = strcasestr(*text, messages[i].opening);
        if (!opening)
            continue;
        *text = opening + strlen(messages[i].opening);
        if (strcasestr(*text, messages[i].opening))
            return fail(error, "'%s' comes twice; give one list", messages[i].opening);
        char *closing = strcasestr(*text, messages[i].closing);
        if (closing)
            *closing = '\0';
        cut_after_wrapped_line(*text);
        break;
    }
    return true;
}

bool archlist_parse(const char *text, struct code *code, struct error *error)
{
    if (strnlen(text, MAX_REQUEST_BYTES + 1) > MAX_REQUEST_BYTES)
        return fail(error, "the arch list is longer than %d KiB", MAX_REQUEST_BYTES / 1024);
    char *copy = strdup(text);
    error->lacks_memory = !copy;
    if (!copy)
        return fail(error, "out of memory");

    paste_normalise(copy);
    char *list = copy;
    bool parsed = archlist_parse_plain(list, code, error) ||
                  (cut_out_list(&list, error) && archlist_parse_plain(list, code, error));
    free(copy);
    return parsed;
}

static bool parse_toolkits(const char *text, int *oldest, int *newest)
{
    bool labelled = text_skip(&text, "cuda") || text_skip(&text, "cu");
    text += strspn(text, " -vV");

    *oldest = *newest = cuda_take(&text);
    if (*oldest) {
        while (text_skip(&text, "."))
            text_take_number(&text);
        return !*text;
    }
    int number = text_take_number(&text);
    if (labelled && number >= 80 && number <= 999) {
        *oldest = *newest = CUDA_FROM_DIGITS(number);
    } else if (number > 0 && number < 80) {
        text_skip(&text, ".x");
        *oldest = CUDA(number, 0);
        *newest = CUDA(number, 99);
    }
    return *oldest && !*text;
}

bool archlist_state_toolkit(struct code *list, const char *version, struct error *error)
{
    struct word given;
    TEXT_SET(given.text, "%s", version);
    paste_normalise(given.text);

    int oldest, newest;
    if (!parse_toolkits(given.text, &oldest, &newest) ||
        (oldest < toolkit_newest() && !toolkit_find(oldest)))
        return fail(error, "'%s' is not a CUDA version from 8.0 on, such as 12.4",
                    text_cleaned(given.text).text);
    if (newest < list->toolkit)
        return fail(error, "CUDA %s cannot have built %s, which came with CUDA %s", given.text,
                    target_name(code_newest_target(list)).text, cuda_name(list->toolkit).text);

    /* A toolkit that has dropped a target is believed: older objects can be linked in. */
    list->toolkit = MAX(list->toolkit, oldest);
    list->newest_toolkit = MAX(list->toolkit, MIN(list->newest_toolkit, newest));
    return true;
}
