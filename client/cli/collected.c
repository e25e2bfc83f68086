#include "client/cli/collected.h"

#include "core/wire/json.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACES          " \t\r\n"
#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-@/"

/* Text without labels, or all the lines that had one label. */
struct document {
    struct collection *collection;
    const char *label;
    const char *start;
    const char *at;
    size_t line; /* the number of the line that `counted` is in */
    const char *counted;
    const char *best_line; /* to quote, if there turns out to be no status */
    bool in_array;
};

bool collected_add_unreadable(struct collection *collection, const char *label, const char *format,
                              ...)
{
    struct saved_node node = {label, .trouble.reason = REASON_UNREADABLE};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(node.trouble.message, sizeof node.trouble.message, format, arguments);
    va_end(arguments);
    TEXT_SET(node.trouble.fix, "save it again on the node: cuprobe status --json > FILE");
    collection->node_count++;
    return collection->take(collection->context, &node);
}

struct quoted_line {
    char text[320];
};

static struct quoted_line quote_line(const char *line)
{
    struct quoted_line raw, clean;
    TEXT_SET(raw.text, "%.*s", (int)strcspn(line, "\r\n"), line);
    TEXT_CLEAN(clean.text, raw.text);
    return clean;
}

static bool mentions_any(const char *line, const char *const *signs, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(line, signs[i]))
            return true;
    return false;
}

/* Whether ssh, a tool on top of it, or a shell says here that some node gave no status. A shell's
 * complaint has to name us: start-up files cause many that are harmless. */
static bool reports_lost_node(const char *line)
{
    static const char *const of_transport[] = {
        "ssh: ",
        "exchange_identification",
        "Permission denied (",
        "Host key verification failed",
        "Connection closed by",
        "Connection reset by",
        "Connection timed out",
        "No route to host",
        "closed by remote host",
        "authentication failures",
        "pdsh@",
        "clush: ",
        "srun: error",
        "[FAILURE]",
        "| UNREACHABLE!",
        "| FAILED",
        "Error from server",
        "command terminated with exit code",
        "sudo: a password is required",
        "Access denied by",
    };
    static const char *const of_shell[] = {"not found", "no such file", "denied",
                                           "error",     "killed",       "cannot"};
    struct quoted_line words = quote_line(line);
    return mentions_any(words.text, of_transport, COUNT(of_transport)) ||
           (strstr(words.text, "cuprobe") && mentions_any(words.text, of_shell, COUNT(of_shell)));
}

/* "The file", or "The text at line 7" where there is more than that. */
static struct word name_piece(struct document *document, const char *piece, const char *end)
{
    struct word name = {"The file"};
    for (; document->counted < piece; document->counted++)
        document->line += *document->counted == '\n';
    if (document->label)
        TEXT_SET(name.text, "The node's output");
    else if (piece > document->start || end[strspn(end, SPACES)])
        TEXT_SET(name.text, "The text at line %zu", document->line);
    return name;
}

/* The end of the object that starts here. If it is cut off, where the next one may start. */
static const char *end_of_object(const char *at)
{
    bool in_string = false;
    int64_t depth = 0;
    for (; *at && !(*at == '\n' && (in_string || at[1] == '{')); at++) {
        if (in_string && *at == '\\' && at[1])
            at++;
        else if (*at == '"')
            in_string = !in_string;
        else if (!in_string && (depth += (*at == '{') - (*at == '}')) == 0)
            return at + 1;
    }
    return at;
}

static bool refuse_object(struct document *document, const char *piece, json_t *fields)
{
    struct refusal refusal;
    struct word name = name_piece(document, piece, document->at);
    if (refusal_from_json(fields, &refusal))
        return collected_add_unreadable(document->collection, document->label,
                                        "%s holds an error in place of a status: %s", name.text,
                                        refusal.message);
    return collected_add_unreadable(document->collection, document->label, "%s %s.", name.text,
                                    !fields ? "is cut off, or is not JSON"
                                    : json_integer_value(json_object_get(fields, "schema")) >
                                            JSON_SCHEMA
                                        ? "is from a newer cuprobe"
                                        : "is not a status");
}

static bool read_object(struct document *document)
{
    const char *piece = document->at;
    struct saved_node node = {.label = document->label};
    json_t *fields = NULL;
    bool is_status = false;

    /* Most are one line, which is quicker to try than to trace. */
    if (!document->in_array && (piece == document->start || piece[-1] == '\n')) {
        document->at = strchrnul(piece, '\n');
        is_status = status_read(piece, (size_t)(document->at - piece), &node.facts, &fields);
    }
    if (!fields) {
        document->at = end_of_object(piece);
        is_status = status_read(piece, (size_t)(document->at - piece), &node.facts, &fields);
    }
    document->collection->node_count += is_status;
    bool goes_on = is_status ? document->collection->take(document->collection->context, &node)
                             : refuse_object(document, piece, fields);
    json_decref(fields);
    return goes_on;
}

static bool read_other_text(struct document *document)
{
    struct collection *collection = document->collection;
    const char *line = document->at;
    size_t length = strcspn(line, document->in_array ? ",]\n" : "\n");
    const char *status = memmem(line, length, "{\"schema\"", strlen("{\"schema\""));
    document->at = status ? status : line + length;
    if (status)
        return true;
    if (document->in_array)
        return refuse_object(document, line, json_null());

    bool is_loss = reports_lost_node(line);
    if (!document->best_line || (is_loss && !reports_lost_node(document->best_line)))
        document->best_line = line;
    if (document->label)
        return true;
    if (is_loss)
        return collected_add_unreadable(collection, NULL, "In place of a status, there is this: %s",
                                        quote_line(line).text);
    if (collection->stray_count++ == 0)
        TEXT_SET(collection->first_stray.text, "%s", quote_line(line).text);
    return true;
}

/* Not the "[1] 12:00:00 [SUCCESS] node1" of parallel-ssh. */
static bool starts_array(const char *at)
{
    if (*at++ != '[')
        return false;
    at += strspn(at, SPACES);
    return *at == '{' || *at == ']' || *at == '"' || text_skip(&at, "null");
}

/* With `is_a_node`, text that holds no node counts as an unreadable one. */
static bool read_document(struct collection *collection, const char *label, const char *text,
                          bool is_a_node)
{
    struct document document = {collection, label, text, text, .line = 1, .counted = text};
    size_t nodes_before = collection->node_count;
    bool goes_on = true;

    while (goes_on && *(document.at += strspn(document.at, SPACES ","))) {
        if (text_skip(&document.at, "\ufeff"))
            continue;
        if (*document.at == '{') {
            goes_on = read_object(&document);
        } else if (document.in_array ? *document.at == ']' : starts_array(document.at)) {
            document.in_array = *document.at++ == '[';
        } else {
            goes_on = read_other_text(&document);
        }
    }
    if (goes_on && document.in_array)
        return collected_add_unreadable(collection, label, "The list of statuses is cut off.");
    if (!goes_on || !is_a_node || collection->node_count > nodes_before)
        return goes_on;
    if (document.best_line)
        return collected_add_unreadable(collection, label,
                                        "In place of a status, there is this: %s",
                                        quote_line(document.best_line).text);
    return collected_add_unreadable(collection, label, "The %s %s.",
                                    label ? "node's output" : "file",
                                    text[strspn(text, SPACES)] ? "has no status" : "is empty");
}

/* pdsh, clush, srun --label and parallel --tag put the host before each line. */
struct labelled_line {
    const char *label; /* empty for a line that has none */
    const char *text;
};

/* Where the text starts, if the line is "LABEL: text" or "LABEL<tab>text"; else NULL. */
static char *after_label(char *line, char **label)
{
    *label = line + strspn(line, " ");
    char *end = *label + strspn(*label, HOST_CHARACTERS);
    return end > *label && (*end == ':' || *end == '\t') ? end + 1 + (end[1] == ' ') : NULL;
}

static char *next_line(char *line)
{
    char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static bool has_labels(char *text)
{
    for (char *line = text, *label; line; line = next_line(line)) {
        const char *rest = after_label(line, &label);
        if (rest && *rest == '{')
            return true;
    }
    return false;
}

static struct labelled_line split_label(char *line)
{
    char *label, *rest = after_label(line, &label), *inner_label, *inner_rest;
    const char *word = label;
    if (!rest || text_skip(&word, "ssh:") || text_skip(&word, "warning:"))
        return (struct labelled_line){"", line};

    /* The tool itself speaks of a node: "pdsh@head: node3: ssh exited with exit code 255". */
    if (text_skip(&word, "pdsh@") || text_skip(&word, "clush:")) {
        if (!(inner_rest = after_label(rest, &inner_label)))
            return (struct labelled_line){"", line};
        label = inner_label;
        rest = inner_rest;
    }
    label[strspn(label, HOST_CHARACTERS)] = '\0';
    return (struct labelled_line){label, rest};
}

static int by_label_then_place(const void *first, const void *second)
{
    const struct labelled_line *a = first, *b = second;
    int order = strverscmp(a->label, b->label);
    return order ? order : (a->text > b->text) - (a->text < b->text);
}

/* The nodes' lines come mixed, so each node's are put together first, in `joined`. */
static bool read_by_label(struct collection *collection, struct labelled_line *lines, size_t count,
                          char *joined)
{
    bool goes_on = true;
    qsort(lines, count, sizeof *lines, by_label_then_place);
    for (size_t first = 0, next = 0; goes_on && first < count; first = next) {
        const char *label = lines[first].label;
        char *end = joined;
        for (; next < count && strcmp(lines[next].label, label) == 0; next++)
            end = stpcpy(stpcpy(end, lines[next].text), "\n");
        goes_on = read_document(collection, label[0] ? label : NULL, joined, label[0]);
    }
    return goes_on;
}

static bool read_labelled(struct collection *collection, char *text, size_t length)
{
    size_t count = 0;
    for (char *line = text; line; line = next_line(line))
        count++;
    struct labelled_line *lines = calloc(count, sizeof *lines);
    char *joined = malloc(length + 2);
    for (size_t i = 0; lines && i < count; i++)
        lines[i] = split_label(strsep(&text, "\n"));
    bool is_read = lines && joined && read_by_label(collection, lines, count, joined);
    free(lines);
    free(joined);
    return is_read;
}

bool collected_read(struct collection *collection, char *text, size_t length)
{
    if (strlen(text) != length)
        return collected_add_unreadable(collection, NULL,
                                        "The file has NUL bytes, as UTF-16 does.");
    size_t mark = text_skip(&(const char *){text}, "\ufeff") ? strlen("\ufeff") : 0;
    return has_labels(text + mark) ? read_labelled(collection, text + mark, length)
                                   : read_document(collection, NULL, text + mark, true);
}
