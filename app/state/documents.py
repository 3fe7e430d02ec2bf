"""The kinds of document that the engine keeps."""

# These are keyed by a stack's id, and go with it.
SNAPSHOT, PLAN, RETAINED = "snapshot", "plan", "retained"
DRIFT, DRIFT_FINDING, DRIFT_NOT_READ = "drift", "drift finding", "drift not read"
CONVERGE = "converge"  # the `updated_at` of the root's latest update that asked for it
SIZE_CHANGES, METRIC_SAMPLES = "size changes", "metric samples"  # a group's, keyed by its nested stack
DEFINITION_CHANGE = "definition change"  # of a root, for each operation that gave it another definition
KEYED_BY_STACK = (
    DEFINITION_CHANGE,
    SNAPSHOT,
    PLAN,
    RETAINED,
    CONVERGE,
    DRIFT,
    DRIFT_FINDING,
    DRIFT_NOT_READ,
    SIZE_CHANGES,
    METRIC_SAMPLES,
)
CREDENTIALS = "credentials"  # a tree's; its id is the root's
