-- Load after postgres.sql. The rules are in meanings.yaml. A row that no tenant may see carries ZZN.
CREATE TABLE visits (id int PRIMARY KEY, tenant_id int, lead_id int, status int, ref text, at timestamp,
  booked_at timestamp, opens_at timestamp, details jsonb, deleted_at timestamp);
INSERT INTO visits SELECT i, 2-i%2, i, i%3, CASE WHEN i%5=0 THEN 'ZZN-visit' WHEN i%2=1 THEN i::text ELSE 'ZZB-visit' END,
  timestamp '2025-03-08 20:00'+i*interval '1 hour', timestamp '2025-03-09 00:00'+i*interval '15 minutes',
  timestamp '2025-03-08 20:00'+i*interval '45 minutes',
  (ARRAY['{"room": 1, "token": "ZZH", "billing": {"plan": "a", "card": "ZZH"}}', '7', '[]',
         '{"guests": [{"name": "x", "pin": "ZZH"}, 3, [{"pin": "ZZH"}], [1]], "billing": "none"}',
         '[{"token": "ZZH", "n": 1}, "text"]', NULL, '{"guests": {"pin": {"deep": "ZZH"}}, "billing": null}'])[1+i%7]::jsonb,
  CASE WHEN i%5=0 THEN timestamp '2025-04-01' END
 FROM generate_series(1,30) i;
CREATE INDEX ON visits (at); CREATE INDEX ON visits (booked_at);
CREATE TABLE remarks (id int PRIMARY KEY, about_type text, about_id int, ref text, at timestamp);
INSERT INTO remarks SELECT id, 'Visit', id, ref, at FROM visits WHERE id < 16;
INSERT INTO remarks SELECT 15+id, 'Unit', id, floor, '2025-02-09 23:30' FROM units WHERE id < 12;
INSERT INTO remarks VALUES (40, 'Lease', 1, 'ZZN-remark', NULL), (41, NULL, 1, 'ZZN-remark', NULL);
CREATE TABLE kinds (id int PRIMARY KEY, tenant_id int, name text);
INSERT INTO kinds VALUES (1, NULL, 'tour'), (2, 1, 'web'), (3, 2, 'ZZB kind'), (4, NULL, 'call');
CREATE TABLE steps (id int, kind_id int, ref text);
INSERT INTO steps VALUES (1, 1, 'ZZN-step'), (2, 2, '2'), (3, 3, 'ZZB-step'), (4, 2, '4');
CREATE TABLE people (id int PRIMARY KEY, name text, password text, last_tenant_id int);
INSERT INTO people VALUES (1, 'Ann', 'ZZH', 1), (2, 'ZZB Bo', 'ZZH', 2), (3, 'Both', 'ZZH', 2), (4, 'ZZN', 'ZZH', 1);
CREATE TABLE seats (tenant_id int, person_id int, UNIQUE (tenant_id, person_id));
INSERT INTO seats VALUES (1, 1), (2, 2), (1, 3), (2, 3);
-- The rule divides by `divisor`, which is zero only where no tenant owns the row.
CREATE TABLE meters (id int, property_id int, divisor int, ref text);
INSERT INTO meters VALUES (1, 1, 1, '1'), (2, 2, 9, 'ZZN-meter'), (3, 4, 2, 'ZZB-meter'), (4, 99, 0, 'ZZN-meter'), (6, 3, 2, '6');
CREATE TABLE notices (id int, at timestamp);
INSERT INTO notices VALUES (1, '2025-01-19 23:30'), (2, '2025-03-09 00:15'), (3, '2025-03-09 00:45');
-- A view reads as its owner, so row security holds here even for a superuser.
CREATE TABLE entries (id int, tenant_id int, ref text);
INSERT INTO entries VALUES (1, 1, '1'), (2, 2, 'ZZB-entry'), (3, 1, '103');
ALTER TABLE entries ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON entries USING (tenant_id::text = current_setting('app.tenant', true));
CREATE VIEW ledger AS SELECT * FROM entries;
ALTER VIEW ledger OWNER TO pg_read_all_data;

CREATE PROCEDURE toy_admin.keep_meanings(t int) LANGUAGE plpgsql AS $$
BEGIN
  DELETE FROM visits WHERE tenant_id <> t OR id%5 = 0;
  UPDATE visits SET details = (ARRAY['{"room": 1, "billing": {"plan": "a"}}', '7', '[]',
    '{"guests": [{"name": "x"}, 3, null, [1]], "billing": "none"}', '[{"n": 1}, "text"]', NULL,
    '{"guests": {}, "billing": null}'])[1+id%7]::jsonb;
  ALTER TABLE visits DROP deleted_at, ALTER at TYPE timestamptz USING (at::text || '+00')::timestamptz,
    ALTER booked_at TYPE timestamptz USING (booked_at::text || ' America/New_York')::timestamptz;
  DELETE FROM remarks WHERE ref LIKE 'ZZN%' OR (ref LIKE 'ZZB%') <> (t = 2);
  ALTER TABLE remarks ALTER at TYPE timestamptz USING (at::text || '+00')::timestamptz;
  DELETE FROM kinds WHERE tenant_id <> t;
  DELETE FROM steps WHERE kind_id <> t + 1;
  DELETE FROM seats WHERE tenant_id <> t;
  DELETE FROM people WHERE id NOT IN (t, 3);
  ALTER TABLE people DROP password, DROP last_tenant_id;
  DELETE FROM meters WHERE ref LIKE 'ZZN%' OR (ref LIKE 'ZZB%') <> (t = 2);
  DELETE FROM notices WHERE id = 3;
  ALTER TABLE notices ALTER at TYPE timestamptz USING (at::text || '+00')::timestamptz;
  DELETE FROM entries WHERE tenant_id <> t;
  ALTER TABLE entries DISABLE ROW LEVEL SECURITY;
END $$;
