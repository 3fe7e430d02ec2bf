"""Every bound on what a template may cost. Each is far above what Heat accepts by default."""

MIB = 1024 * 1024

# The size of a value is its characters plus this much for every scalar, list and map in it.
NODE_SIZE = 16

# One template or environment, with its aliases expanded. Heat: 512 KiB of text.
MAX_DOCUMENT_SIZE = 32 * MIB

# Lists and maps inside one another, in a document or in a computed value.
MAX_DEPTH = 200
TOO_DEEP = f"Lists and maps are nested deeper than the limit of {MAX_DEPTH} levels"

# All that one expression reads and builds.
MAX_VALUE_SIZE = 32 * MIB

# Copies made by one `repeat`.
MAX_REPEAT_ITEMS = 100_000

# Named conditions that are defined by one another.
MAX_CONDITION_DEPTH = 64

# One yaql expression: a collection, one value, all values made, an integer, and the time.
# Heat: 200 items and 10,000 bytes.
MAX_YAQL_ITEMS = 100_000
MAX_YAQL_BYTES = 16 * MIB
MAX_YAQL_TOTAL_BYTES = 256 * MIB
MAX_YAQL_INTEGER_BITS = 8192
MAX_YAQL_CPU_SECONDS = 5.0

# One regular expression, of allowed_pattern or of yaql: its length with x{n} written out, and one match.
MAX_PATTERN_LENGTH = 200_000
MAX_PATTERN_SECONDS = 2.0

# Steps from a resource's type to what implements it.
MAX_REGISTRY_HOPS = 100
