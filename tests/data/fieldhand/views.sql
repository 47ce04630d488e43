-- Nordwind's rows, narrowed and converted by hand. Times are Berlin's wall clock, except in the utc_ views.
CREATE TEMP VIEW us AS SELECT id FROM accounts WHERE seq = 1;
CREATE FUNCTION pg_temp.berlin(timestamp) RETURNS timestamp LANGUAGE sql
  AS $$ SELECT $1 AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin' $$;
CREATE TEMP VIEW any_customer AS SELECT c.*, r.name AS region
  FROM customers c JOIN us ON us.id = c.account_id JOIN regions r ON r.id = c.region_id;
CREATE TEMP VIEW customer AS SELECT * FROM any_customer WHERE deleted_at IS NULL;
CREATE TEMP VIEW site AS SELECT * FROM sites WHERE deleted_at IS NULL AND customer_id IN (SELECT id FROM customer);
CREATE TEMP VIEW any_job AS SELECT j.*, r.name AS region
  FROM jobs j JOIN us ON us.id = j.account_id JOIN regions r ON r.id = j.region_id;
CREATE TEMP VIEW utc_job AS SELECT *, scheduled_at AS scheduled, completed_at AS completed
  FROM any_job WHERE deleted_at IS NULL;
CREATE TEMP VIEW job AS SELECT *, pg_temp.berlin(scheduled_at) AS scheduled, pg_temp.berlin(completed_at) AS completed
  FROM any_job WHERE deleted_at IS NULL;
CREATE TEMP VIEW work AS SELECT a.job_id, t.minutes
  FROM time_entries t JOIN job_assignments a ON a.id = t.job_assignment_id JOIN job ON job.id = a.job_id;
-- `rate` turns cents into euros.
CREATE TEMP VIEW any_invoice AS
  SELECT i.*, to_char(issued_on, 'YYYY-MM') AS month, eur_per_unit / 100 AS rate, subtotal_cents * eur_per_unit / 100 AS net
  FROM invoices i JOIN us ON us.id = i.account_id
  JOIN exchange_rates x ON x.currency = i.currency AND issued_on >= x.month AND issued_on < x.month + interval '1 month';
CREATE TEMP VIEW invoice AS SELECT * FROM any_invoice WHERE deleted_at IS NULL;
CREATE TEMP VIEW billed AS SELECT * FROM invoice WHERE status = 1 OR status = 2;
CREATE TEMP VIEW utc_payment AS SELECT p.*, paid_at AS paid FROM payments p JOIN invoice ON invoice.id = invoice_id;
CREATE TEMP VIEW payment AS SELECT p.*, rate, pg_temp.berlin(paid_at) AS paid
  FROM payments p JOIN invoice ON invoice.id = invoice_id;
CREATE TEMP VIEW any_agreement AS
  SELECT a.*, p.name AS plan, m.months, price_cents * (1 - discount_pct / 100.0) * eur_per_unit / 100 / m.months AS monthly
  FROM agreements a JOIN service_plans p ON p.id = service_plan_id JOIN us ON us.id = p.account_id
  JOIN (VALUES (0, 1), (1, 3), (2, 12)) m(code, months) ON m.code = p.billing_interval
  JOIN exchange_rates x ON x.currency = a.currency AND x.month = (SELECT max(month) FROM exchange_rates);
CREATE TEMP VIEW agreement AS SELECT * FROM any_agreement WHERE deleted_at IS NULL AND customer_id IN (SELECT id FROM customer);
CREATE TEMP VIEW utc_event AS SELECT name, occurred_at AT TIME ZONE 'UTC' AS occurred FROM events JOIN us ON us.id = account_id;
CREATE TEMP VIEW event AS SELECT name, pg_temp.berlin(occurred) AS occurred FROM utc_event;
