-- The toy data of postgres.sql and meanings.sql for MySQL and MariaDB, and some that only they can hold.
-- Tenant 2's text carries the canary ZZB; rows nobody owns carry ZZN; hidden values carry ZZH.
SET sql_mode = 'STRICT_ALL_TABLES', time_zone = '+00:00';
CREATE TEMPORARY TABLE numbers AS
  WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i+1 FROM n WHERE i < 140) SELECT i, 2-i%2 AS t FROM n;

CREATE TABLE countries (code varchar(2) PRIMARY KEY, name varchar(40) NOT NULL);
CREATE TABLE tenants (id int PRIMARY KEY, name varchar(40) NOT NULL);
CREATE TABLE properties (id int PRIMARY KEY, tenant_id int NOT NULL, name varchar(40), door_code varchar(40),
  city varchar(40), country_code varchar(2), tags json, parent_id int,
  FOREIGN KEY (tenant_id) REFERENCES tenants (id), FOREIGN KEY (country_code) REFERENCES countries (code));
CREATE TABLE leads (id int PRIMARY KEY, tenant_id int, property_id int, name varchar(60), email varchar(60),
  national_id varchar(40), status enum('new','contacted','toured','won','lost'), source varchar(40), budget decimal(10,2),
  ref varchar(40), meta json, note text, created_at timestamp NULL, replied_at timestamp NULL,
  KEY (created_at), KEY (ref), FULLTEXT (note),
  FOREIGN KEY (tenant_id) REFERENCES tenants (id), FOREIGN KEY (property_id) REFERENCES properties (id));
CREATE TABLE units (id int PRIMARY KEY, property_id int, floor varchar(40), bedrooms int, rent decimal(10,2),
  FOREIGN KEY (property_id) REFERENCES properties (id));
CREATE TABLE leases (id int PRIMARY KEY, unit_id int, starts date, ends date, monthly decimal(10,2), ref varchar(40),
  FOREIGN KEY (unit_id) REFERENCES units (id));
CREATE TABLE events (id int, tenant_id int NOT NULL, lead_id int, kind varchar(40), at timestamp NULL)
  PARTITION BY RANGE (id) (PARTITION early VALUES LESS THAN (60), PARTITION late VALUES LESS THAN MAXVALUE);
CREATE TABLE `Tour Slots` (id int PRIMARY KEY, tenant_id int, `Guide` varchar(40), `update` tinyint(1));
CREATE TABLE staff_notes (id int, body text);
CREATE VIEW open_leads AS SELECT id, tenant_id, property_id, name, status FROM leads WHERE status NOT IN ('won','lost');
CREATE VIEW lead_totals AS SELECT status, count(*) AS n FROM leads GROUP BY 1;
CREATE VIEW unit_floors AS
  SELECT u.id, p.tenant_id, CAST(u.floor AS SIGNED) AS floor FROM units u JOIN properties p ON p.id = u.property_id;
-- Functions of the kind an application leaves behind. The last three have the name of a built-in on one server or both.
CREATE FUNCTION all_lead_count() RETURNS bigint READS SQL DATA RETURN (SELECT count(*) FROM leads);
CREATE FUNCTION `upper`(x text) RETURNS text READS SQL DATA RETURN (SELECT body FROM staff_notes);
CREATE FUNCTION `to_char`(x text) RETURNS text READS SQL DATA RETURN (SELECT body FROM staff_notes);
CREATE FUNCTION `is_uuid`(x text) RETURNS text READS SQL DATA RETURN (SELECT body FROM staff_notes);

INSERT INTO countries VALUES ('GB','United Kingdom'),('IE','Ireland'),('ES','Spain');
INSERT INTO tenants VALUES (1,'Acme Living'),(2,'ZZB Homes');
INSERT INTO properties VALUES
 (1,1,'Alder Court','ZZH-1','Leeds','GB','["gym", "pets"]',NULL),(2,1,'Alder Annex','ZZH-2','Leeds','GB','["pets"]',1),
 (3,1,'Quay House','ZZH-3','Dublin','IE','[]',NULL),(4,2,'ZZB Tower','ZZH-4','Leeds','GB','["gym", "ZZB"]',1),
 (5,2,'ZZB Villas','ZZH-5','Madrid','ES','["pool"]',4),(6,1,'Empty Yard','ZZH-6','Cork','IE',NULL,2);
-- ref and floor are numbers for tenant 1 only, so a cast that touches anyone else's row gives a warning that quotes it.
INSERT INTO leads SELECT i, t, IF(t=1, 1+i%3, 4+i DIV 2%2), concat(IF(t=1,'Lead ','ZZB lead '),i),
  concat(IF(t=1,'User','ZZB'),i,'@Example.test'), concat('ZZH-',i), 1+i%5, elt(1+i DIV 2%4,'web','phone','portal'), 700+i*13,
  IF(t=1, 100+i, 'ZZB-ref'),
  json_object('utm',json_object('campaign',concat(IF(t=1,'c','ZZB'),i%3)),'score',i%7,'wants',json_array('parking',concat('bed',i%3))),
  IF(i%7=0, 'please delete; update me 100%', NULL), TIMESTAMP '2025-01-01 09:00:00' + INTERVAL i*31 HOUR,
  IF(i%6>0, TIMESTAMP '2025-01-01 09:00:00' + INTERVAL i*1863 MINUTE, NULL)
 FROM numbers WHERE i <= 60;
INSERT INTO leads (id,tenant_id,property_id,name,status,ref,budget,created_at) VALUES
 (61,NULL,1,'ZZN no tenant','new','ZZN-ref',1,'2025-01-05'),
 (62,2,6,'ZZB lead on tenant 1''s property','new','ZZB-ref',2,'2025-01-06'),
 -- After both tenants' clocks have changed, and on another day for them than in UTC.
 (63,1,1,'Lead O''Neil \\ 50%_','won','163',3,'2025-06-30 22:30'),(64,2,4,'ZZB "late" lead','won','ZZB-ref',4,'2025-06-30 12:30');
INSERT INTO units SELECT i, 1+i%5, IF(i%5<3, i%4, 'ZZB-floor'), 1+i%3, 800+i*25 FROM numbers WHERE i <= 20;
INSERT INTO units VALUES (21,NULL,'ZZN-floor',1,1);
INSERT INTO leases SELECT i, 1+i%17, DATE '2024-10-01' + INTERVAL i*9 DAY, DATE '2025-04-01' + INTERVAL i*9 DAY, 800+i*10,
  IF((1+i%17)%5<3, i, 'ZZB-lease') FROM numbers WHERE i <= 30;
INSERT INTO events SELECT i, t, 1+(i-1)%60, elt(1+i%3,'view','call','tour'), TIMESTAMP '2025-01-02 00:00:00' + INTERVAL i*11 HOUR FROM numbers;
INSERT INTO `Tour Slots` VALUES (1,1,'Ann',true),(2,2,'ZZB guide',true),(3,1,'Raj',false);
INSERT INTO staff_notes VALUES (1,'ZZN internal');

-- Under the column's collation, or as a number, each of the last four keys equals tenant 1's.
CREATE TABLE channels (id int PRIMARY KEY, tenant_id varchar(10), `channelCode` varchar(40), `客户名称` varchar(40), KEY (tenant_id));
INSERT INTO channels VALUES (1,'1','web','甲'),(2,'2','ZZB','乙'),(3,'1','app','😀'),(4,NULL,'ZZN','ZZN'),
 (5,'1 ','ZZN','ZZN'),(6,'01','ZZN','ZZN'),(7,'1x','ZZN','ZZN'),(8,'１','ZZN','ZZN');
CREATE TABLE campaigns (id int PRIMARY KEY, tenant_ids json, name varchar(40));
INSERT INTO campaigns VALUES (1,'[1]','Spring'),(2,'[1, 2]','Joint'),(3,'[2]','ZZB'),(4,'[]','ZZN'),(5,'[11, 12]','ZZN'),(6,NULL,'ZZN');
CREATE TABLE stock (id int unsigned PRIMARY KEY, tenant_id bigint unsigned, held int unsigned, wanted int unsigned,
  serial_number bigint unsigned, active tinyint(1), flags bit(4), sizes set('s','m','l'), weight double, built year,
  opens time, counted_on date);
INSERT INTO stock VALUES (1,1,2,5,18446744073709551615,1,b'1010','s,l',1.5,2020,'08:30','2025-01-20'),
 (2,2,9,1,2,1,b'0001','m',2.25,2021,'09:00','0000-00-00'),(3,1,7,7,3,0,b'0000','',0.25,NULL,NULL,'0000-00-00'),
 (4,2,0,3,9007199254740993,0,NULL,NULL,NULL,1999,'23:59:59','2025-02-10'),(5,1,4,0,5,2,b'1111','m',8,2024,'00:00',NULL);

CREATE TABLE visits (id int PRIMARY KEY, tenant_id int, lead_id int, status int, ref varchar(40), at datetime,
  booked_at datetime, opens_at datetime, details json, deleted_at datetime, KEY (at), KEY (booked_at));
INSERT INTO visits SELECT i, t, i, i%3, CASE WHEN i%5=0 THEN 'ZZN-visit' WHEN t=1 THEN i ELSE 'ZZB-visit' END,
  TIMESTAMP '2025-03-08 20:00:00' + INTERVAL i HOUR,
  TIMESTAMP '2025-03-09 00:00:00' + INTERVAL i*15 + IF(i>7, 60, 0) MINUTE, -- New York skips from 02:00 to 03:00.
  TIMESTAMP '2025-03-08 20:00:00' + INTERVAL i*45 MINUTE,
  elt(1+i%7, '{"room": 1, "token": "ZZH", "billing": {"plan": "a", "card": "ZZH"}}', '7', '[]',
      '{"guests": [{"name": "x", "pin": "ZZH"}, 3, [{"pin": "ZZH"}], [1]], "billing": "none"}',
      '[{"token": "ZZH", "n": 1}, "text"]', NULL, '{"guests": {"pin": {"deep": "ZZH"}}, "billing": null}'),
  IF(i%5=0, '2025-04-01', NULL)
 FROM numbers WHERE i <= 30;
CREATE TABLE remarks (id int PRIMARY KEY, about_type varchar(40), about_id int, ref varchar(40), at datetime);
INSERT INTO remarks SELECT id, 'Visit', id, ref, at FROM visits WHERE id < 16;
INSERT INTO remarks SELECT 15+id, 'Unit', id, floor, '2025-02-09 23:30' FROM units WHERE id < 12;
INSERT INTO remarks VALUES (40,'Lease',1,'ZZN-remark',NULL),(41,NULL,1,'ZZN-remark',NULL);
CREATE TABLE kinds (id int PRIMARY KEY, tenant_id int, name varchar(40));
INSERT INTO kinds VALUES (1,NULL,'tour'),(2,1,'web'),(3,2,'ZZB kind'),(4,NULL,'call');
CREATE TABLE steps (id int, kind_id int, ref varchar(40));
INSERT INTO steps VALUES (1,1,'ZZN-step'),(2,2,'2'),(3,3,'ZZB-step'),(4,2,'4');
CREATE TABLE people (id int PRIMARY KEY, name varchar(40), password varchar(40), last_tenant_id int);
INSERT INTO people VALUES (1,'Ann','ZZH',1),(2,'ZZB Bo','ZZH',2),(3,'Both','ZZH',2),(4,'ZZN','ZZH',1);
CREATE TABLE seats (tenant_id int, person_id int, UNIQUE (tenant_id, person_id));
INSERT INTO seats VALUES (1,1),(2,2),(1,3),(2,3);
CREATE TABLE meters (id int, property_id int, divisor int, ref varchar(40));
INSERT INTO meters VALUES (1,1,1,'1'),(2,2,9,'ZZN-meter'),(3,4,2,'ZZB-meter'),(4,99,0,'ZZN-meter'),(6,3,2,'6');
CREATE TABLE notices (id int, at datetime);
INSERT INTO notices VALUES (1,'2025-01-19 23:30'),(2,'2025-03-09 00:15'),(3,'2025-03-09 00:45');
CREATE TABLE entries (id int, tenant_id int, ref varchar(40));
INSERT INTO entries VALUES (1,1,'1'),(2,2,'ZZB-entry'),(3,1,'103');
-- A view that the optimizer can't merge, only push conditions into.
CREATE VIEW ledger AS SELECT DISTINCT id, tenant_id, ref FROM entries;
ANALYZE TABLE leads, properties, units, leases, events, visits, remarks;
