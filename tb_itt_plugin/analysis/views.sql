-- What queries read: the cache's tables (see model/tables.py) with their lookups joined in.

CREATE TABLE paths AS
SELECT nodes.*, name, domain, role, facts FROM nodes JOIN labels USING (label);

-- A worker thread of oneDNN repeats the primitive of the thread that called it. That is an echo, not another call.
CREATE TABLE callers_of_primitives AS
SELECT DISTINCT rank, pid FROM calls JOIN paths USING (node) JOIN tracks USING (track)
WHERE role = 'primitive' AND parent >= 0;

CREATE TABLE echo_tracks AS
SELECT track FROM calls JOIN paths USING (node) JOIN tracks USING (track) SEMI JOIN callers_of_primitives USING (rank, pid)
GROUP BY track HAVING bool_and(role = 'primitive');

CREATE TABLE threads AS
SELECT track, host, rank, pid, tid, kind, process, name AS thread, track IN (FROM echo_tracks) AS echoes FROM tracks;

CREATE VIEW named_calls AS
SELECT calls.* REPLACE (CASE WHEN kind <> 'async' THEN self_ns END AS self_ns),
       paths.* EXCLUDE (node, depth), threads.* EXCLUDE (track), epoch, phase
FROM calls JOIN paths USING (node) JOIN threads USING (track) JOIN periods USING (period);

CREATE VIEW named_samples AS
SELECT sample_calls.*, sites.* EXCLUDE (site), threads.* EXCLUDE (track, host), epoch, phase
FROM sample_calls JOIN sites USING (site) JOIN threads USING (track) JOIN periods USING (period);

CREATE TABLE named_steps AS
WITH parts AS (SELECT step, sum(COLUMNS(* EXCLUDE step))::BIGINT FROM step_parts GROUP BY step),
flags AS (
    SELECT step, max(value) FILTER (key = 'has_ops') > 0 AS said_ops, max(value) FILTER (key = 'untimed') > 0 AS untimed
    FROM step_readings GROUP BY step
)
SELECT steps.*, rank, epoch, phase,
       row_number() OVER (PARTITION BY rank, phase ORDER BY start_ns) - 1 AS number,
       coalesce(said_ops, ops > 0, false) AS has_ops,
       NOT (unfinished OR coalesce(untimed, false)) AS timed,
       coalesce(parts.forward_ns, 0) AS forward_ns, coalesce(parts.backward_ns, 0) AS backward_ns,
       coalesce(parts.optimizer_ns, 0) AS optimizer_ns, coalesce(parts.communication_ns, 0) AS communication_ns
FROM steps JOIN tracks USING (track) JOIN periods USING (period) LEFT JOIN parts USING (step) LEFT JOIN flags USING (step)
ORDER BY start_ns;

-- Each sampled call path with itself and all above it, since a task's CPU time includes its children's.
CREATE TABLE lineage AS
WITH RECURSIVE walk (node, ancestor) AS (
    SELECT DISTINCT node, node FROM sample_calls WHERE node >= 0
    UNION ALL
    SELECT walk.node, parent FROM walk JOIN nodes ON nodes.node = ancestor WHERE parent >= 0
)
FROM walk;
