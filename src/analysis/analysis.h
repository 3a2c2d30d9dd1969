/* Runs queries on a profile, or on two as a difference. It keeps its sums between queries, so that
 * asking again during a capture costs only the new rows. It belongs to the model's thread. */
#pragma once

#include <stdatomic.h>

#include "analysis/query.h"
#include "analysis/tree.h"
#include "base/error.h"
#include "model/profile.h"

struct analysis;

/* `before` is NULL, or makes every tree a difference. The profiles outlive the analysis. */
struct analysis *analysis_create(struct profile *profile, struct profile *before);
void analysis_free(struct analysis *analysis);
struct profile *analysis_profile(const struct analysis *analysis);
struct profile *analysis_before(const struct analysis *analysis);
/* A query fails soon after another thread sets `*cancel`. */
void analysis_watch(struct analysis *analysis, const atomic_bool *cancel);

/* The query's metric, else the default one (in a difference, the first that both sides have). The
 * error says which metrics there are. */
const struct metric *analysis_metric(const struct analysis *analysis, const struct query *query,
                                     struct error *error);

/* Fails on an unknown metric, or a filter that the data cannot serve or that names nothing in it. A
 * profile with no metric at all gives an empty tree. */
struct tree *analysis_tree(struct analysis *analysis, const struct query *query,
                           struct error *error);
/* Fails as analysis_tree() would, without building a tree. */
bool analysis_check(struct analysis *analysis, const struct query *query, struct error *error);
