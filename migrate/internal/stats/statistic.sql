-- Writes pg_statistic as ANALYZE would. The planner ignores a slot whose
-- operator or collation is not the one that it asks for.
WITH given AS MATERIALIZED (
    -- The keys are those of statisticRow, whose JSON leaves out zeros and empty lists.
    SELECT "Relation" AS relation, "Number" AS number, "Inherited" AS inherited, coalesce("Value", 0) AS type, "Element" AS element, "Range" AS range,
           coalesce("NullFrac", 0) AS nullfrac, coalesce("Width", 0) AS width, coalesce("Distinct", 0) AS ndistinct, "Correlation" AS correlation,
           "Common"::text AS common, "CommonFreqs" AS commonfreqs, "Histogram"::text AS histogram,
           "Elements"::text AS elements, "ElementFreqs" AS elementfreqs, "ElementCounts" AS elementcounts,
           "RangeBounds"::text AS rangebounds, "RangeLengths"::text AS rangelengths, coalesce("RangeEmpty", 0) AS rangeempty
    FROM json_to_recordset($1) AS g (
        "Relation" oid, "Number" int2, "Inherited" bool, "Value" oid, "Element" oid, "Range" oid,
        "NullFrac" real, "Width" int4, "Distinct" real, "Correlation" real, "Common" text[], "CommonFreqs" real[], "Histogram" text[],
        "Elements" text[], "ElementFreqs" real[], "ElementCounts" real[], "RangeBounds" text[], "RangeLengths" text[], "RangeEmpty" real)
), operators AS MATERIALIZED (
    SELECT t.oid, t.typlen, o.*
    FROM pg_type t LEFT JOIN LATERAL (
        SELECT (SELECT amopopr FROM pg_amop
                WHERE (amopfamily, amoplefttype, amoprighttype) = (c.opcfamily, c.opcintype, c.opcintype)
                  AND amopstrategy = CASE am.amname WHEN 'btree' THEN 3 ELSE 1 END) AS equal,
               (SELECT amopopr FROM pg_amop
                WHERE (amopfamily, amoplefttype, amoprighttype) = (c.opcfamily, c.opcintype, c.opcintype)
                  AND amopstrategy = 1 AND am.amname = 'btree') AS less
        FROM pg_opclass c JOIN pg_am am ON am.oid = c.opcmethod JOIN pg_type i ON i.oid = c.opcintype
        WHERE c.opcdefault AND am.amname IN ('btree', 'hash')
          AND (c.opcintype = t.oid
               OR c.opcintype = CASE WHEN t.typcategory = 'A' THEN 'anyarray' WHEN t.typtype = 'e' THEN 'anyenum'
                                     WHEN t.typtype = 'r' THEN 'anyrange' WHEN t.typtype = 'm' THEN 'anymultirange'
                                     WHEN t.typtype = 'c' THEN 'record' END::regtype
               OR c.opcintype = ANY (array(SELECT casttarget FROM pg_cast WHERE castsource = t.oid AND castmethod = 'b' AND castcontext = 'i')))
        ORDER BY am.amname, c.opcintype <> t.oid, NOT i.typispreferred
        LIMIT 1) o ON true
    WHERE t.oid = ANY (array(SELECT type FROM given UNION SELECT element FROM given))
), slots AS (
    SELECT g.*, v.typlen, v.equal, v.less, e.equal AS elementequal, a.attcollation AS coll,
           CASE WHEN g.type = 'tsvector'::regtype THEN 100 ELSE a.attcollation END AS elementcoll,
           g.common IS NOT NULL AND v.equal IS NOT NULL AS hascommon,
           g.histogram IS NOT NULL AND v.less IS NOT NULL AS hashistogram,
           g.correlation IS NOT NULL AND v.less IS NOT NULL AS hascorrelation,
           g.elements IS NOT NULL AND e.equal IS NOT NULL AS haselements,
           g.elementcounts IS NOT NULL AND e.equal IS NOT NULL AS hascounts,
           g.rangebounds IS NOT NULL AND g.rangelengths IS NOT NULL AS hasranges
    FROM given g JOIN pg_attribute a ON a.attrelid = g.relation AND a.attnum = g.number
    LEFT JOIN operators v ON v.oid = g.type LEFT JOIN operators e ON e.oid = g.element
)
INSERT INTO pg_statistic (
    starelid, staattnum, stainherit, stanullfrac, stawidth, stadistinct,
    stakind1, staop1, stacoll1, stanumbers1, stavalues1,
    stakind2, staop2, stacoll2, stavalues2,
    stakind3, staop3, stacoll3, stanumbers3,
    stakind4, staop4, stacoll4, stanumbers4, stavalues4,
    stakind5, staop5, stacoll5, stanumbers5, stavalues5)
SELECT relation, number, inherited, nullfrac, CASE WHEN typlen > 0 AND width > 0 THEN typlen ELSE width END, ndistinct,
       CASE WHEN hascommon THEN 1 ELSE 0 END, coalesce(equal, 0), coll, commonfreqs, array_in(common::cstring, type, -1),
       CASE WHEN hashistogram THEN 2 ELSE 0 END, coalesce(less, 0), coll, array_in(histogram::cstring, type, -1),
       CASE WHEN hascorrelation THEN 3 ELSE 0 END, coalesce(less, 0), coll, CASE WHEN hascorrelation THEN ARRAY[correlation] END,
       -- A type has elements or is a range, so the two share the last slots.
       CASE WHEN haselements THEN 4 WHEN hasranges THEN 6 ELSE 0 END,
       CASE WHEN hasranges THEN '<(float8,float8)'::regoperator::oid ELSE coalesce(elementequal, 0) END, elementcoll,
       CASE WHEN hasranges THEN ARRAY[rangeempty] ELSE elementfreqs END,
       array_in(CASE WHEN hasranges THEN rangelengths ELSE elements END::cstring,
                CASE WHEN hasranges THEN 'float8'::regtype::oid ELSE element END, -1),
       CASE WHEN hascounts THEN 5 WHEN hasranges THEN 7 ELSE 0 END, coalesce(elementequal, 0), elementcoll, elementcounts,
       array_in(rangebounds::cstring, range, -1)
FROM slots
