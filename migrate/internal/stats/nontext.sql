-- The types whose values are kept by default. It is a list of what is allowed,
-- so a type that it does not know counts as text.
WITH RECURSIVE made (type, part) AS (
    SELECT oid, typbasetype FROM pg_type WHERE typtype = 'd'
    UNION ALL SELECT typarray, oid FROM pg_type WHERE typarray <> 0
    UNION ALL SELECT unnest(ARRAY[rngtypid, rngmultitypid]), rngsubtype FROM pg_range
), plain (type) AS (
    SELECT oid FROM pg_type
    WHERE typtype = 'e'
       OR oid = ANY ('{bool,int2,int4,int8,numeric,float4,float8,money,date,time,timetz,timestamp,timestamptz,interval}'::regtype[]::oid[])
    UNION SELECT made.type FROM made JOIN plain ON plain.type = made.part
)
SELECT type FROM plain
