-- Run after schema.sql. "Today" is 2026-12-28. Of the 40 accounts, the first, Nordwind, is the big one.
-- Planted: in March 2026 most of Nordwind's South jobs are cancelled for want of technicians (cancel_reason 2).
SET synchronous_commit=off; SET max_parallel_workers_per_gather=0; SET jit=off; SELECT setseed(0.42);
CREATE FUNCTION pg_temp.u(k text, n bigint) RETURNS uuid LANGUAGE sql IMMUTABLE AS $$ SELECT md5(k||n)::uuid $$;
INSERT INTO countries VALUES ('DE','Germany'),('CH','Switzerland'),('GB','United Kingdom'),('US','United States'),('JP','Japan');
INSERT INTO exchange_rates SELECT m, c, CASE c WHEN 'EUR' THEN 1 ELSE r*(1+(extract(month FROM m)-6)/100) END FROM generate_series(date '2025-01-01','2026-12-01','1 month') m, (VALUES ('EUR',1),('CHF',1.06),('GBP',1.17),('USD',0.92),('JPY',0.0061)) v(c,r);
INSERT INTO accounts SELECT pg_temp.u('a',n), n, CASE n WHEN 1 THEN 'Nordwind Haustechnik' ELSE (ARRAY['Apex','Blue','Cedar','Delta','Echo'])[n%5+1]||' '||(ARRAY['HVAC','Plumbing','Electric'])[n%3+1]||' '||n END,
 (ARRAY['America/New_York','Europe/Berlin','America/Los_Angeles','Europe/London','Asia/Tokyo'])[n%5+1], (ARRAY['USD','EUR','USD','GBP','JPY'])[n%5+1], 1, n%40=0,
 jsonb_build_object('fiscal_year_start',1,'quickbooks',jsonb_build_object('realm',n,'refresh_token','FAKE-qb-'||md5(n::text))), 'cus_'||n, n%100, 'Renewal at risk; may go to 30% off', CASE WHEN n%97=0 THEN timestamp '2026-06-01' END, '2024-12-01' FROM generate_series(1,40) n;
INSERT INTO regions SELECT seq*10+r, id, (ARRAY['North','South','West'])[r+1] FROM accounts, generate_series(0,2) r;
INSERT INTO users SELECT pg_temp.u('u',seq*10+k), (ARRAY['owner','manager','tech1','tech2','tech3'])[k+1]||'@acct'||seq||'.example', (ARRAY['Greta Lindqvist','Marco Brandt','Tomas Weber','Aylin Kaya','Piotr Nowak'])[k+1]||CASE WHEN seq=1 THEN '' ELSE ' '||seq END,'en',
 '$2a$12$FAKE'||md5(random()::text), md5(random()::text), md5(random()::text), 'FAKEOTP', ARRAY['fake-1111','fake-2222'], '192.0.2.7', false, id, '2024-12-01' FROM accounts, generate_series(0,4) k;
INSERT INTO users (id,email,name,encrypted_password,last_account_id) SELECT pg_temp.u('b',n), 'books'||n||'@ledger.example','Bookkeeper '||n,'$2a$12$FAKE', pg_temp.u('a',n*20) FROM generate_series(1,2) n;
INSERT INTO memberships (account_id,user_id,role,region_id) SELECT id, pg_temp.u('u',seq*10+k), least(k,2), CASE WHEN k=1 THEN seq*10 WHEN k>1 THEN seq*10+k-2 END FROM accounts, generate_series(0,4) k;
INSERT INTO memberships (account_id,user_id,role) SELECT id, pg_temp.u('b',(seq-1)/20+1), 3 FROM accounts;
INSERT INTO api_tokens (account_id,user_id,token_digest) SELECT id,pg_temp.u('u',seq*10),md5(id::text) FROM accounts;
INSERT INTO sessions (user_id,session_id,data) SELECT id,md5(id::text),'FAKE-session' FROM users LIMIT 3000;
INSERT INTO webhook_endpoints (account_id,url,signing_key,headers) SELECT id,'https://hooks.example/'||seq,'FAKE-whsec','{"Authorization":"Bearer FAKE"}' FROM accounts;
INSERT INTO platform_subscriptions (account_id,plan,mrr_cents,max_discount_pct) SELECT id,seq%3,19900,30 FROM accounts;
INSERT INTO technicians SELECT seq*10+r,id,pg_temp.u('u',seq*10+r+2),seq*10+r,3500+r*400,ARRAY['gas'] FROM accounts, generate_series(0,2) r;
INSERT INTO job_types VALUES (1,NULL,'Repair'),(2,NULL,'Maintenance'),(3,NULL,'Installation'); INSERT INTO job_types SELECT 10+seq,id,'Emergency call-out' FROM accounts;
INSERT INTO price_book_items SELECT seq*10+k,id,(ARRAY['Labour','Filter','Pump'])[k+1],9000*(k+1),4000*(k+1) FROM accounts, generate_series(0,2) k;
INSERT INTO service_plans SELECT seq*10+k,id,(ARRAY['Basic','Comfort','Premium'])[k+1],k FROM accounts, generate_series(0,2) k;
INSERT INTO tags SELECT seq,id,'VIP' FROM accounts;
CREATE TEMP TABLE c AS SELECT row_number() OVER (ORDER BY seq,k) id, a.id account_id, seq, k, (k%3) r, CASE WHEN seq=1 AND k%7=0 THEN 'CHF' ELSE default_currency END cur, date '2025-01-01'+(random()*random()*700)::int born
 FROM accounts a, generate_series(1, CASE WHEN seq=1 THEN 150 ELSE 15 END) k;
INSERT INTO customers SELECT id,account_id,seq*10+r, CASE WHEN id=1 THEN 'Brauerei Königshof GmbH' WHEN id=2 THEN 'Bäckerei Müller & Söhne' WHEN id=3 THEN 'Hotel Kaiserhof'
 ELSE (ARRAY['Adler','Berger','Conrad','Dietz','Engel','Fuchs','Graf','Huber','Jung','Krause','Lang'])[id%11+1]||' '||(ARRAY['Immobilien','Logistik','Praxis','Bau','Handel','Residenz','Werke'])[id%7+1]||' '||(ARRAY['Altona','Bonn','Celle','Dachau','Essen','Fulda','Gera','Hamm','Jena','Kiel','Lindau','Mainz','Neuss'])[id%13+1] END,
 (id%4=0)::int,cur,CASE cur WHEN 'CHF' THEN 'CH' WHEN 'EUR' THEN 'DE' WHEN 'GBP' THEN 'GB' WHEN 'JPY' THEN 'JP' ELSE 'US' END, jsonb_build_object('lead_source',(ARRAY['google','referral','flyer'])[id%3+1]), CASE WHEN id%13=0 THEN timestamp '2026-05-01' END, born FROM c;
INSERT INTO contacts (customer_id,name,email,phone,portal_token) SELECT id,'Contact '||id,'c'||id||'@client.example','+49301234'||id,md5(id::text) FROM c;
INSERT INTO sites SELECT id,id,'Hauptstr. '||id%200,'Town '||id%40,(1000+id%9000)::text FROM c;
INSERT INTO equipment (site_id,make,serial_number,installed_on,specs) SELECT id,(ARRAY['Vaillant','Bosch','Daikin'])[id%3+1],'SN'||id,born,'{"kw":24}' FROM c;
INSERT INTO agreements SELECT id,id,seq*10+p, CASE WHEN ends<'2026-12-28' THEN 4 WHEN x<.05 THEN 0 WHEN x<.12 THEN 2 WHEN x<.17 THEN 3 ELSE 1 END,(ARRAY[4900,19900,119900])[p+1],cur,CASE WHEN id%6=0 THEN 15 ELSE 0 END,born,CASE WHEN ends<'2026-12-28' THEN ends END, CASE WHEN id%17=0 THEN timestamp '2026-02-01' END
 FROM (SELECT *, random() x, floor(random()*3)::int p, born+(20-ln(random())*1300)::int ends FROM c WHERE k%5<>0) z;
CREATE TEMP TABLE j AS SELECT row_number() OVER () id, * FROM (SELECT c.id cid,account_id,seq,r,cur,born, timestamp '2025-01-01'+floor(random()*745)*interval '1 day'+(ARRAY[5,6,7,8,9,11,13,15,17,19,21,22,22,23,23])[1+floor(random()*15)]*interval '1 hour' t, random() x, (15000+random()*60000)::int amt
 FROM c, generate_series(1, CASE WHEN seq=1 THEN 30 ELSE 2 END) g) z WHERE t>=born;
INSERT INTO jobs SELECT id,account_id,cid,cid,seq*10+r,CASE WHEN id%10=0 THEN 10+seq ELSE id%3+1 END,'J-'||id,st,id%3,CASE WHEN st=3 THEN CASE WHEN hit THEN 2 ELSE id%4 END END,t,CASE WHEN st=4 THEN t+interval '90 min' END,amt,cur,'{"source":"phone"}',pg_temp.u('u',seq*10),CASE WHEN id%11=0 THEN t END,t-interval '6 days'
 FROM (SELECT *, CASE WHEN t>'2026-12-28' THEN 1 WHEN hit OR x<.07 THEN 3 WHEN x<.09 THEN 0 ELSE 4 END st FROM (SELECT *, seq=1 AND r=1 AND t>='2026-03-01' AND t<'2026-04-01' AND x<.85 hit FROM j) y) z;
INSERT INTO job_assignments (id,job_id,technician_id) SELECT id,id,region_id FROM jobs;
INSERT INTO job_line_items (job_id,price_book_item_id,quantity,unit_price_cents) SELECT id,region_id,1,quoted_cents FROM jobs;
INSERT INTO time_entries (job_assignment_id,started_at,minutes) SELECT id,scheduled_at,45+id%120 FROM jobs WHERE status=4;
INSERT INTO reviews (job_id,rating,body) SELECT id,3+id%3,'Fine' FROM jobs WHERE status=4 AND id%5=0;
INSERT INTO invoices (account_id,customer_id,job_id,agreement_id,status,currency,subtotal_cents,issued_on,deleted_at,tax_cents,total_cents,due_on,number)
 SELECT a,c,j,g,CASE WHEN x<.03 THEN 0 WHEN x<.07 THEN 3 WHEN x<.08 THEN 4 WHEN x<.12 OR (d>'2026-12-01' AND x<.6) THEN 1 ELSE 2 END,cur,amt,d,del,round(amt*.19),amt+round(amt*.19),d+30,'INV-'||row_number() OVER () FROM (SELECT *, random() x FROM (
 SELECT account_id a,customer_id c,id j,NULL::bigint g,currency cur,quoted_cents amt,completed_at::date d,deleted_at del FROM jobs WHERE status=4 UNION ALL
 SELECT p.account_id,customer_id,NULL,g.id,currency,price_cents*(100-discount_pct)/100,m::date,g.deleted_at FROM agreements g JOIN service_plans p ON p.id=service_plan_id, generate_series(started_on,coalesce(cancelled_on,'2026-12-27'),(ARRAY[1,3,12])[billing_interval+1]*interval '1 month') m WHERE g.status<>0 AND g.id<8000) y) z;
INSERT INTO invoice_lines (invoice_id,description,amount_cents) SELECT id,'Service',subtotal_cents FROM invoices;
INSERT INTO payments (invoice_id,method,amount_cents,paid_at,gateway_response) SELECT id,id%3,total_cents,least(issued_on+(id%35)::int,'2026-12-27'),'{"last4":"4242"}' FROM invoices WHERE status=2;
INSERT INTO refunds (payment_id,amount_cents,created_at) SELECT id,amount_cents/2,paid_at FROM payments WHERE id%80=0;
INSERT INTO notes (notable_type,notable_id,author_id,body,created_at) SELECT 'Job',id,created_by_id,CASE WHEN cancel_reason=2 THEN 'No technician available (sick leave)' ELSE 'Called ahead' END,scheduled_at FROM jobs WHERE id%9=0 OR cancel_reason=2;
INSERT INTO notes (notable_type,notable_id,author_id,body,created_at) SELECT 'Customer',id,CASE WHEN id%2=0 THEN pg_temp.u('b',(seq-1)/20+1) ELSE pg_temp.u('u',seq*10) END,'Credit note on customer '||id||' of account '||seq,'2026-08-01' FROM c WHERE id%3=0;
INSERT INTO taggings (tag_id,taggable_type,taggable_id) SELECT seq,'Customer',id FROM c WHERE id%15=0;
INSERT INTO versions (account_id,item_type,item_id,event,object,created_at) SELECT last_account_id,'User',id,'update',jsonb_build_object('encrypted_password',encrypted_password,'email',email),'2026-01-01' FROM users;
INSERT INTO events (account_id,name,properties,occurred_at) SELECT pg_temp.u('a',CASE WHEN n%20=0 THEN 1 ELSE n%40+1 END),(ARRAY['job.viewed','invoice.sent','login'])[n%3+1],'{"via":"web"}',timestamptz '2026-01-01 00:00+00'+n*interval '3100 s' FROM generate_series(1,10000) n;
-- Second children, so that a careless join counts their parents twice.
INSERT INTO contacts (customer_id,name,email) SELECT id,'Accounts payable '||id,'ap'||id||'@client.example' FROM c WHERE id%3=0;
INSERT INTO sites SELECT 10000+id,id,'Werkstr. '||id,'Town '||id%7,'0000',CASE WHEN id%8=0 THEN timestamp '2026-03-01' END FROM c WHERE id%4=0;
INSERT INTO equipment (site_id,make,serial_number,installed_on) SELECT id,'Bosch','SN'||id,'2025-06-01' FROM sites WHERE id>10000 OR id%5=0;
INSERT INTO job_assignments (id,job_id,technician_id) SELECT 100000+id,id,region_id/10*10+(region_id+1)%10%3 FROM jobs WHERE id%4=0;
INSERT INTO time_entries (job_assignment_id,started_at,minutes) SELECT 100000+id,scheduled_at,30 FROM jobs WHERE id%4=0 AND status=4;
INSERT INTO job_line_items (job_id,price_book_item_id,quantity,unit_price_cents) SELECT id,region_id/10*10+1,1+id%3,1800 FROM jobs WHERE id%3=0;
UPDATE invoice_lines SET amount_cents=amount_cents-2500 WHERE invoice_id%3=0;
INSERT INTO invoice_lines (invoice_id,description,amount_cents) SELECT id,'Call-out',2500 FROM invoices WHERE id%3=0;
UPDATE payments SET amount_cents=amount_cents-3000 WHERE id%4=1;
INSERT INTO payments (invoice_id,method,amount_cents,paid_at,gateway_response) SELECT invoice_id,method,3000,paid_at-interval '1 hour',gateway_response FROM payments WHERE id%4=1;
DO $$ DECLARE r record; BEGIN FOR r IN SELECT conrelid::regclass t, attname FROM pg_constraint JOIN pg_attribute ON attrelid=conrelid AND attnum=conkey[1] WHERE contype='f' LOOP EXECUTE format('CREATE INDEX ON %s (%I)',r.t,r.attname); END LOOP; END $$;
CREATE INDEX ON events (account_id,occurred_at); CREATE INDEX ON notes (notable_type,notable_id);
REFRESH MATERIALIZED VIEW daily_job_stats; ANALYZE;
