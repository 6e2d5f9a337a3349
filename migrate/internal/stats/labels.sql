-- The types whose values are kept by default: those for which the schema lists
-- every possible value, so that none belongs to one record.
WITH RECURSIVE labels (type) AS (
    SELECT oid FROM pg_type WHERE typtype = 'e' OR oid = 'bool'::regtype
    UNION SELECT oid FROM pg_type JOIN labels ON labels.type = typbasetype
)
SELECT type FROM labels
