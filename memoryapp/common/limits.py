"""The stated limits. Past one, a request is refused; nothing is cut short in silence."""

TEXT_CHARS = 32_000
JSON_FIELD_CHARS = 32_000
BODY_BYTES = 10_000_000
# A body may pause for this long, and must otherwise come at least this fast.
BODY_SECONDS, BODY_BYTES_A_SECOND = 30, 1000
IMPORT_BYTES = 1_000_000_000
BATCH_RECORDS = 1_000
TRANSCRIPT = 10_000
PARENTS = 100
SUMMARY_SOURCES = 10_000
SCOPE_RECORDS = 200_000
PAGE = 500
OMISSIONS = 100
DEFAULT_PREFERENCES = 10
