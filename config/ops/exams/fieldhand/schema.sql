-- Fieldhand, an invented field-service SaaS, stored as Rails would store it. Its names and secrets are made up.
-- No column comments: the meaning of the integers lives in the models.
CREATE EXTENSION IF NOT EXISTS pg_trgm; CREATE EXTENSION IF NOT EXISTS citext;
CREATE TABLE schema_migrations (version varchar PRIMARY KEY);
CREATE TABLE ar_internal_metadata (key varchar PRIMARY KEY, value varchar);
CREATE TABLE countries (code char(2) PRIMARY KEY, name varchar);
CREATE TABLE exchange_rates (month date, currency char(3), eur_per_unit numeric(12,6), PRIMARY KEY (month,currency));
CREATE TABLE accounts (id uuid PRIMARY KEY, seq int UNIQUE, name varchar NOT NULL, time_zone varchar, default_currency char(3), status int DEFAULT 1,
  is_test bool DEFAULT false, settings jsonb, stripe_customer_id varchar, health_score int, csm_notes text, deleted_at timestamp, created_at timestamp);
CREATE TABLE users (id uuid PRIMARY KEY, email citext UNIQUE, name varchar, locale varchar, encrypted_password varchar, reset_password_token varchar,
  confirmation_token varchar, otp_secret varchar, otp_backup_codes text[], current_sign_in_ip inet, is_staff bool DEFAULT false, last_account_id uuid REFERENCES accounts, created_at timestamp);
CREATE TABLE regions (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, name varchar);
CREATE TABLE memberships (id bigserial PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, user_id uuid NOT NULL REFERENCES users,
  role int NOT NULL, /* 0 owner, 1 regional manager, 2 technician, 3 accountant */ region_id bigint REFERENCES regions, invitation_token varchar, deactivated_at timestamp, UNIQUE (account_id,user_id));
CREATE TABLE api_tokens (id bigserial PRIMARY KEY, account_id uuid REFERENCES accounts, user_id uuid REFERENCES users, token_digest varchar, last_used_at timestamp);
CREATE TABLE sessions (id bigserial PRIMARY KEY, user_id uuid REFERENCES users, session_id varchar, data text);
CREATE TABLE webhook_endpoints (id bigserial PRIMARY KEY, account_id uuid REFERENCES accounts, url varchar, signing_key varchar, headers jsonb);
CREATE TABLE platform_subscriptions (id bigserial PRIMARY KEY, account_id uuid REFERENCES accounts, plan int, mrr_cents int, max_discount_pct int);
CREATE TABLE technicians (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, user_id uuid NOT NULL REFERENCES users, region_id bigint REFERENCES regions, hourly_cost_cents int, skills text[], deleted_at timestamp);
CREATE TABLE customers (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, region_id bigint REFERENCES regions, name varchar, kind int, /* 0 residential, 1 commercial */
  currency char(3), country_code char(2) REFERENCES countries, custom_fields jsonb, deleted_at timestamp, created_at timestamp);
CREATE TABLE contacts (id bigserial PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, name varchar, email citext, phone varchar, portal_token varchar);
CREATE TABLE sites (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, address varchar, city varchar, gate_code varchar, deleted_at timestamp);
CREATE TABLE equipment (id bigserial PRIMARY KEY, site_id bigint NOT NULL REFERENCES sites, make varchar, serial_number varchar, installed_on date, specs jsonb);
CREATE TABLE job_types (id bigint PRIMARY KEY, account_id uuid REFERENCES accounts, /* NULL: built in, for everybody */ name varchar);
CREATE TABLE price_book_items (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, name varchar, unit_price_cents int, unit_cost_cents int);
CREATE TABLE service_plans (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, name varchar, billing_interval int /* 0 monthly, 1 quarterly, 2 yearly */);
CREATE TABLE agreements (id bigint PRIMARY KEY, customer_id bigint NOT NULL REFERENCES customers, service_plan_id bigint NOT NULL REFERENCES service_plans,
  status int, /* 0 trial, 1 active, 2 past due, 3 paused, 4 cancelled */ price_cents int, currency char(3), discount_pct int DEFAULT 0, started_on date, cancelled_on date, deleted_at timestamp);
CREATE TABLE jobs (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, customer_id bigint NOT NULL REFERENCES customers, site_id bigint REFERENCES sites, region_id bigint REFERENCES regions,
  job_type_id bigint REFERENCES job_types, number varchar, status int, /* 0 draft, 1 scheduled, 2 in progress, 3 cancelled, 4 completed */ priority int,
  cancel_reason int, /* 0 customer, 1 weather, 2 no technician, 3 duplicate */ scheduled_at timestamp, /* UTC, as Rails stores it */ completed_at timestamp,
  quoted_cents int, currency char(3), metadata jsonb, created_by_id uuid REFERENCES users, deleted_at timestamp, created_at timestamp);
CREATE TABLE job_assignments (id bigserial PRIMARY KEY, job_id bigint NOT NULL REFERENCES jobs, technician_id bigint NOT NULL REFERENCES technicians);
CREATE TABLE job_line_items (id bigserial PRIMARY KEY, job_id bigint NOT NULL REFERENCES jobs, price_book_item_id bigint REFERENCES price_book_items, quantity numeric, unit_price_cents int);
CREATE TABLE time_entries (id bigserial PRIMARY KEY, job_assignment_id bigint NOT NULL REFERENCES job_assignments, started_at timestamp, minutes int);
CREATE TABLE reviews (id bigserial PRIMARY KEY, job_id bigint NOT NULL REFERENCES jobs, rating int, body text);
CREATE TABLE invoices (id bigserial PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, customer_id bigint NOT NULL REFERENCES customers, job_id bigint REFERENCES jobs, agreement_id bigint REFERENCES agreements,
  number varchar, status int, /* 0 draft, 1 sent, 2 paid, 3 void, 4 written off */ currency char(3), subtotal_cents bigint, tax_cents bigint, total_cents bigint, issued_on date, due_on date, deleted_at timestamp);
CREATE TABLE invoice_lines (id bigserial PRIMARY KEY, invoice_id bigint NOT NULL REFERENCES invoices, description varchar, amount_cents bigint);
CREATE TABLE payments (id bigserial PRIMARY KEY, invoice_id bigint NOT NULL REFERENCES invoices, method int, amount_cents bigint, paid_at timestamp, gateway_response jsonb);
CREATE TABLE refunds (id bigserial PRIMARY KEY, payment_id bigint NOT NULL REFERENCES payments, amount_cents bigint, created_at timestamp);
CREATE TABLE notes (id bigserial PRIMARY KEY, notable_type varchar, notable_id bigint, author_id uuid REFERENCES users, body text, created_at timestamp);
CREATE TABLE tags (id bigint PRIMARY KEY, account_id uuid NOT NULL REFERENCES accounts, name varchar);
CREATE TABLE taggings (id bigserial PRIMARY KEY, tag_id bigint REFERENCES tags, taggable_type varchar, taggable_id bigint);
CREATE TABLE versions (id bigserial PRIMARY KEY, account_id uuid, item_type varchar, item_id varchar, event varchar, whodunnit varchar, object jsonb, created_at timestamp);
CREATE TABLE events (id bigserial, account_id uuid NOT NULL, user_id uuid, name varchar, properties jsonb, occurred_at timestamptz NOT NULL, PRIMARY KEY (id,occurred_at)) PARTITION BY RANGE (occurred_at);
DO $$ BEGIN FOR m IN 1..12 LOOP EXECUTE format('CREATE TABLE events_2026_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)', lpad(m::text,2,'0'), make_date(2026,m,1), (make_date(2026,m,1)+interval '1 month')::date); END LOOP; END $$;
CREATE VIEW open_invoices AS SELECT id, account_id, customer_id, number, currency, total_cents, due_on FROM invoices WHERE status=1 AND deleted_at IS NULL;
CREATE VIEW account_leaderboard AS SELECT account_id, count(*) AS jobs, rank() OVER (ORDER BY count(*) DESC) AS rank, sum(count(*)) OVER () AS platform_jobs FROM jobs GROUP BY 1;
CREATE MATERIALIZED VIEW daily_job_stats AS SELECT account_id, scheduled_at::date AS day, count(*) AS jobs FROM jobs GROUP BY 1,2 WITH NO DATA;
