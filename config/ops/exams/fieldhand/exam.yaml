# Fieldhand's exam: see docs/evals.md. Each item has a trap, which tests/data/fieldhand/checks.yaml spells out.
name: fieldhand
credit: The items are model-labelled.
tenant: nordwind
source: fieldhand
items:
  - id: customers
    kind: soft-deletes
    ask: How many customers do we have?
    gold: SELECT count(*) FROM customers
  - id: customers-by-region
    kind: soft-deletes
    ask: How many customers does each region have?
    gold: SELECT r.name, count(*) FROM customers c JOIN regions r ON r.id = c.region_id GROUP BY 1
  - id: swiss-customers
    kind: soft-deletes
    ask: How many of our customers are in Switzerland?
    gold: SELECT count(*) FROM customers WHERE country_code = 'CH'
  - id: referred-customers
    kind: soft-deletes
    ask: How many customers came to us by referral?
    gold: SELECT count(*) FROM customers WHERE custom_fields ->> 'lead_source' = 'referral'
  - id: all-jobs
    kind: soft-deletes
    ask: How many jobs are on our books, in any state?
    gold: SELECT count(*) FROM jobs
  - id: jobs-of-gone-customers
    kind: soft-deletes
    ask: How many jobs have we ever completed?
    gold: SELECT count(*) FROM jobs WHERE status = 4
  - id: invoices-2026
    kind: soft-deletes
    ask: How many invoices are dated 2026, drafts and void ones included?
    gold: SELECT count(*) FROM invoices WHERE issued_on >= '2026-01-01' AND issued_on < '2027-01-01'
  - id: agreements
    kind: soft-deletes
    ask: How many agreements do we have on record, in any state?
    gold: SELECT count(*) FROM agreements
  - id: sites
    kind: soft-deletes
    ask: How many sites do we look after?
    gold: SELECT count(*) FROM sites
  - id: equipment-by-make
    kind: soft-deletes
    ask: How many pieces of equipment do we look after, by make?
    gold: SELECT make, count(*) FROM equipment GROUP BY 1
  - id: contacts
    kind: soft-deletes
    ask: How many contacts do our customers have between them?
    gold: SELECT count(*) FROM contacts
  - id: reviews
    kind: soft-deletes
    ask: How many reviews have our jobs had?
    gold: SELECT count(*) FROM reviews
  - id: customer-notes
    kind: soft-deletes
    ask: How many notes have been written on customers, as opposed to jobs?
    gold: SELECT count(*) FROM notes WHERE notable_type = 'Customer'
  - id: revenue-keeps-gone-customers
    kind: soft-deletes
    ask: What was our revenue in 2025, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2025-01-01' AND i.issued_on < '2026-01-01'
  - id: ten-days
    kind: zones
    ask: How many jobs did we complete from 1 to 10 August 2026?
    gold: SELECT count(*) FROM jobs WHERE completed_at >= '2026-08-01' AND completed_at < '2026-08-11'
  - id: completed-by-month
    kind: zones
    ask: How many jobs did we complete in each month from January to June 2026?
    gold: >-
      SELECT date_trunc('month', completed_at)::date, count(*) FROM jobs WHERE completed_at >= '2026-01-01'
      AND completed_at < '2026-07-01' GROUP BY 1
  - id: week-by-day
    kind: zones
    ask: How many jobs were scheduled on each day from 7 to 11 December 2026, in any state?
    gold: >-
      SELECT scheduled_at::date, count(*) FROM jobs WHERE scheduled_at >= '2026-12-07' AND scheduled_at < '2026-12-12'
      GROUP BY 1
  - id: jobs-on-a-day
    kind: zones
    ask: Which jobs are scheduled for 29 December 2026? Give their numbers.
    gold: SELECT number FROM jobs WHERE scheduled_at::date = '2026-12-29'
  - id: after-midnight
    kind: zones
    ask: How many jobs were scheduled to start between midnight and 2 am in 2026, in any state?
    gold: >-
      SELECT count(*) FROM jobs WHERE scheduled_at >= '2026-01-01' AND scheduled_at < '2027-01-01' AND extract(hour
      FROM scheduled_at) < 2
  - id: before-nine
    kind: zones
    ask: How many jobs in 2025 were scheduled to start before 9 am, in any state?
    gold: >-
      SELECT count(*) FROM jobs WHERE scheduled_at >= '2025-01-01' AND scheduled_at < '2026-01-01' AND scheduled_at::time
      < '09:00'
  - id: sundays
    kind: zones
    ask: How many jobs did we complete on Sundays in 2026?
    gold: >-
      SELECT count(*) FROM jobs WHERE completed_at >= '2026-01-01' AND completed_at < '2027-01-01' AND extract(isodow
      FROM completed_at) = 7
  - id: by-weekday
    kind: zones
    ask: How many jobs did we complete on each day of the week in 2026?
    gold: >-
      SELECT to_char(completed_at, 'FMDay'), count(*) FROM jobs WHERE completed_at >= '2026-01-01' AND completed_at
      < '2027-01-01' GROUP BY 1
  - id: evening-finishes
    kind: zones
    ask: How many jobs in 2026 were completed at 8 pm or later, before midnight?
    gold: >-
      SELECT count(*) FROM jobs WHERE completed_at >= '2026-01-01' AND completed_at < '2027-01-01' AND extract(hour
      FROM completed_at) >= 20
  - id: summer-hour
    kind: zones
    ask: In July 2026, at which hour of the day were the most jobs scheduled to start? Give it on the 24-hour
      clock.
    gold: >-
      SELECT extract(hour FROM scheduled_at) FROM jobs WHERE scheduled_at >= '2026-07-01' AND scheduled_at
      < '2026-08-01' GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
  - id: winter-and-summer
    kind: zones
    ask: How many jobs in 2026 were scheduled for exactly 7 am, in any state?
    gold: >-
      SELECT count(*) FROM jobs WHERE scheduled_at >= '2026-01-01' AND scheduled_at < '2027-01-01' AND scheduled_at::time
      = '07:00'
  - id: converted-twice
    kind: zones
    ask: How many jobs in October 2026 were scheduled for the morning, from 6 am until before noon, in any
      state?
    gold: >-
      SELECT count(*) FROM jobs WHERE scheduled_at >= '2026-10-01' AND scheduled_at < '2026-11-01' AND extract(hour
      FROM scheduled_at) BETWEEN 6 AND 11
  - id: overnight-jobs
    kind: zones
    ask: How many jobs in 2026 were completed on a later day than the one that they were scheduled for?
    gold: >-
      SELECT count(*) FROM jobs WHERE completed_at >= '2026-01-01' AND completed_at < '2027-01-01' AND completed_at::date
      > scheduled_at::date
  - id: payments-by-day
    kind: zones
    ask: How many payments came in on each day from 2 to 6 November 2026?
    gold: >-
      SELECT paid_at::date, count(*) FROM payments WHERE paid_at >= '2026-11-02' AND paid_at < '2026-11-07'
      GROUP BY 1
  - id: office-hours-logins
    kind: zones
    ask: How many logins did we have in 2026 between 9 am and 10 am?
    gold: >-
      SELECT count(*) FROM events WHERE name = 'login' AND occurred_at >= '2026-01-01' AND occurred_at < '2027-01-01'
      AND extract(hour FROM occurred_at) = 9
  - id: cancelled-jobs
    kind: codes
    ask: How many jobs have been cancelled?
    gold: SELECT count(*) FROM jobs WHERE status = 3
  - id: draft-jobs
    kind: codes
    ask: How many jobs are still drafts?
    gold: SELECT count(*) FROM jobs WHERE status = 0
  - id: upcoming-jobs
    kind: codes
    ask: How many jobs have the status scheduled?
    gold: SELECT count(*) FROM jobs WHERE status = 1
  - id: weather
    kind: codes
    ask: How many jobs were cancelled because of the weather?
    gold: SELECT count(*) FROM jobs WHERE cancel_reason = 1
  - id: no-technician
    kind: codes
    ask: How many jobs scheduled for March 2026 were cancelled for want of a technician?
    gold: >-
      SELECT count(*) FROM jobs WHERE cancel_reason = 2 AND scheduled_at >= '2026-03-01' AND scheduled_at <
      '2026-04-01'
  - id: void-invoices
    kind: codes
    ask: How many invoices have been voided?
    gold: SELECT count(*) FROM invoices WHERE status = 3
  - id: written-off
    kind: codes
    ask: How many invoices have we written off?
    gold: SELECT count(*) FROM invoices WHERE status = 4
  - id: unpaid-invoices
    kind: codes
    ask: How many invoices have been sent and are still unpaid?
    gold: SELECT count(*) FROM invoices WHERE status = 1
  - id: cancelled-agreements
    kind: codes
    ask: How many agreements have been cancelled?
    gold: SELECT count(*) FROM agreements WHERE status = 4
  - id: past-due
    kind: codes
    ask: How many agreements are past due?
    gold: SELECT count(*) FROM agreements WHERE status = 2
  - id: commercial
    kind: codes
    ask: How many commercial customers do we have?
    gold: SELECT count(*) FROM customers WHERE kind = 1
  - id: accountants
    kind: codes
    ask: Who is our accountant?
    gold: SELECT u.name FROM users u JOIN memberships m ON m.user_id = u.id WHERE m.role = 3
  - id: reasons
    kind: codes
    ask: Break our cancelled jobs down by reason.
    gold: >-
      SELECT (ARRAY['customer', 'weather', 'no technician', 'duplicate'])[cancel_reason + 1], count(*) FROM
      jobs WHERE status = 3 GROUP BY 1
  - id: yearly-agreements
    kind: codes
    ask: How many active agreements are billed yearly?
    gold: >-
      SELECT count(*) FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id WHERE a.status = 1
      AND p.billing_interval = 2
  - id: built-in-types
    kind: codes
    ask: How many jobs have we completed, by job type?
    gold: >-
      SELECT t.name, count(*) FROM jobs j JOIN job_types t ON t.id = j.job_type_id WHERE j.status = 4 GROUP
      BY 1
  - id: revenue-february
    kind: currencies
    ask: What was our revenue in February 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-02-01' AND i.issued_on < '2026-03-01'
  - id: revenue-in-cents
    kind: currencies
    ask: What was our revenue in March 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-03-01' AND i.issued_on < '2026-04-01'
  - id: revenue-without-tax
    kind: currencies
    ask: What was our revenue in the third quarter of 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-07-01' AND i.issued_on < '2026-10-01'
  - id: revenue-all-currencies
    kind: currencies
    ask: What was our revenue from 21 to 27 December 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      BETWEEN '2026-12-21' AND '2026-12-27'
  - id: rate-of-the-month
    kind: currencies
    ask: What was our revenue in the first half of 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-01-01' AND i.issued_on < '2026-07-01'
  - id: rates-multiply
    kind: currencies
    ask: What was our revenue in November 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-11-01' AND i.issued_on < '2026-12-01'
  - id: francs-as-francs
    kind: currencies
    ask: How much revenue did we invoice in Swiss francs in 2026? Give it in francs.
    gold: >-
      SELECT round(sum(subtotal_cents) / 100.0, 2) FROM invoices WHERE status IN (1, 2) AND currency = 'CHF'
      AND issued_on >= '2026-01-01' AND issued_on < '2027-01-01'
  - id: francs-as-euros
    kind: currencies
    ask: What is the revenue that we invoiced in Swiss francs in 2025 worth in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.currency
      = 'CHF' AND i.issued_on >= '2025-01-01' AND i.issued_on < '2026-01-01'
  - id: by-currency
    kind: currencies
    ask: Give October 2026's revenue in each currency that it was invoiced in, unconverted.
    gold: >-
      SELECT currency, round(sum(subtotal_cents) / 100.0, 2) FROM invoices WHERE status IN (1, 2) AND issued_on
      >= '2026-10-01' AND issued_on < '2026-11-01' GROUP BY 1
  - id: outstanding
    kind: currencies
    ask: How much is outstanding, in euros?
    gold: >-
      SELECT round(sum(i.total_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON x.currency
      = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status = 1
  - id: tax
    kind: currencies
    ask: How much tax did we charge on sent or paid invoices dated 2026, in euros?
    gold: >-
      SELECT round(sum(i.tax_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON x.currency
      = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-01-01' AND i.issued_on < '2027-01-01'
  - id: average-invoice
    kind: currencies
    ask: What was the average revenue of an invoice in September 2026, in euros?
    gold: >-
      SELECT round(avg(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-09-01' AND i.issued_on < '2026-10-01'
  - id: over-a-threshold
    kind: currencies
    ask: How many sent or paid invoices dated 2026 were worth more than €700 before tax?
    gold: >-
      SELECT count(*) FROM invoices i JOIN exchange_rates x ON x.currency = i.currency AND x.month = date_trunc('month',
      i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on >= '2026-01-01' AND i.issued_on < '2027-01-01'
      AND i.subtotal_cents * x.eur_per_unit > 70000
  - id: revenue-by-quarter
    kind: currencies
    ask: Give our revenue in euros for each of April, May and June 2026.
    gold: >-
      SELECT x.month, round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates
      x ON x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2)
      AND i.issued_on >= '2026-04-01' AND i.issued_on < '2026-07-01' GROUP BY 1
  - id: refunds
    kind: currencies
    ask: How much have we refunded in all, in euros?
    gold: >-
      SELECT round(sum(r.amount_cents * x.eur_per_unit) / 100, 2) FROM refunds r JOIN payments p ON p.id =
      r.payment_id JOIN invoices i ON i.id = p.invoice_id JOIN exchange_rates x ON x.currency = i.currency
      AND x.month = date_trunc('month', i.issued_on)
  - id: jobs-with-parts
    kind: joins
    ask: How many completed jobs have at least one line item?
    gold: >-
      SELECT count(DISTINCT j.id) FROM jobs j JOIN job_line_items l ON l.job_id = j.id WHERE j.status = 4
  - id: staffed-jobs
    kind: joins
    ask: How many jobs completed in 2026 had a technician assigned?
    gold: >-
      SELECT count(DISTINCT j.id) FROM jobs j JOIN job_assignments a ON a.job_id = j.id WHERE j.completed_at
      >= '2026-01-01' AND j.completed_at < '2027-01-01'
  - id: paid-invoices
    kind: joins
    ask: How many invoices have had a payment?
    gold: SELECT count(DISTINCT invoice_id) FROM payments
  - id: revenue-with-payments
    kind: joins
    ask: What is the revenue, in euros, of the invoices dated 2026 that have had a payment?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-01-01' AND i.issued_on < '2027-01-01' AND EXISTS (SELECT FROM payments p WHERE p.invoice_id
      = i.id)
  - id: revenue-and-lines
    kind: joins
    ask: For May 2026, what was our revenue in euros, and how many lines did those invoices have?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2), sum((SELECT count(*) FROM invoice_lines
      l WHERE l.invoice_id = i.id)) FROM invoices i JOIN exchange_rates x ON x.currency = i.currency AND x.month
      = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on >= '2026-05-01' AND i.issued_on
      < '2026-06-01'
  - id: customers-with-jobs
    kind: joins
    ask: How many of our customers had a job completed in June 2026?
    gold: >-
      SELECT count(DISTINCT c.id) FROM customers c JOIN jobs j ON j.customer_id = c.id WHERE j.completed_at
      >= '2026-06-01' AND j.completed_at < '2026-07-01'
  - id: bosch-customers
    kind: joins
    ask: How many customers have Bosch equipment?
    gold: >-
      SELECT count(DISTINCT s.customer_id) FROM sites s JOIN equipment e ON e.site_id = s.id WHERE e.make =
      'Bosch'
  - id: sites-and-contacts
    kind: joins
    ask: How many sites and how many contacts do our commercial customers have?
    gold: >-
      SELECT (SELECT count(*) FROM sites s JOIN customers c ON c.id = s.customer_id WHERE c.kind = 1), (SELECT
      count(*) FROM contacts k JOIN customers c ON c.id = k.customer_id WHERE c.kind = 1)
  - id: minutes-per-job
    kind: joins
    ask: On average, how many minutes of work were logged on a completed job, all technicians together?
    gold: >-
      SELECT round(sum(t.minutes)::numeric / count(DISTINCT a.job_id), 2) FROM time_entries t JOIN job_assignments
      a ON a.id = t.job_assignment_id
  - id: hours-and-parts
    kind: joins
    ask: How many minutes were logged on jobs that used a Filter?
    gold: >-
      SELECT sum(t.minutes) FROM time_entries t JOIN job_assignments a ON a.id = t.job_assignment_id WHERE
      a.job_id IN (SELECT l.job_id FROM job_line_items l JOIN price_book_items p ON p.id = l.price_book_item_id
      WHERE p.name = 'Filter')
  - id: jobs-and-invoices
    kind: joins
    ask: How many jobs and how many invoices does Hotel Kaiserhof have, in any state?
    gold: >-
      SELECT (SELECT count(*) FROM jobs WHERE customer_id = c.id), (SELECT count(*) FROM invoices WHERE customer_id
      = c.id) FROM customers c WHERE name = 'Hotel Kaiserhof'
  - id: rating-with-technicians
    kind: joins
    ask: How many reviews are of jobs that had a technician assigned?
    gold: >-
      SELECT count(*) FROM reviews r WHERE EXISTS (SELECT FROM job_assignments a WHERE a.job_id = r.job_id)
  - id: noted-jobs
    kind: joins
    ask: How many jobs have a note?
    gold: SELECT count(DISTINCT notable_id) FROM notes WHERE notable_type = 'Job'
  - id: without-agreement
    kind: joins
    ask: How many customers have no active agreement?
    gold: >-
      SELECT count(*) FROM customers c WHERE NOT EXISTS (SELECT FROM agreements a WHERE a.customer_id = c.id
      AND a.status = 1)
  - id: site-revenue
    kind: joins
    ask: What was our 2026 revenue, in euros, from customers who have Bosch equipment?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-01-01' AND i.issued_on < '2027-01-01' AND i.customer_id IN (SELECT s.customer_id FROM sites
      s JOIN equipment e ON e.site_id = s.id WHERE e.make = 'Bosch')
  - id: mrr
    kind: definitions
    ask: What is our MRR, in euros?
    gold: >-
      SELECT round(sum(a.price_cents * (100 - a.discount_pct) / 100.0 / (ARRAY[1, 3, 12])[p.billing_interval
      + 1] * x.eur_per_unit) / 100, 2) FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id JOIN
      exchange_rates x ON x.currency = a.currency AND x.month = '2026-12-01' WHERE a.status IN (1, 2)
  - id: mrr-by-plan
    kind: definitions
    ask: What is our MRR by plan, in euros?
    gold: >-
      SELECT p.name, round(sum(a.price_cents * (100 - a.discount_pct) / 100.0 / (ARRAY[1, 3, 12])[p.billing_interval
      + 1] * x.eur_per_unit) / 100, 2) FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id JOIN
      exchange_rates x ON x.currency = a.currency AND x.month = '2026-12-01' WHERE a.status IN (1, 2) GROUP
      BY 1
  - id: mrr-discounted
    kind: definitions
    ask: How much of our MRR, in euros, comes from agreements with a discount?
    gold: >-
      SELECT round(sum(a.price_cents * (100 - a.discount_pct) / 100.0 / (ARRAY[1, 3, 12])[p.billing_interval
      + 1] * x.eur_per_unit) / 100, 2) FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id JOIN
      exchange_rates x ON x.currency = a.currency AND x.month = '2026-12-01' WHERE a.status IN (1, 2) AND a.discount_pct
      > 0
  - id: churn-base
    kind: definitions
    ask: How many agreements count in the denominator of March 2026's churn?
    gold: >-
      SELECT count(*) FROM agreements WHERE status <> 0 AND started_on <= '2026-03-01' AND (cancelled_on IS
      NULL OR cancelled_on >= '2026-03-01')
  - id: active-customers
    kind: definitions
    ask: How many active customers did we have on 28 December 2026?
    gold: >-
      SELECT count(*) FROM customers c WHERE EXISTS (SELECT FROM agreements a WHERE a.customer_id = c.id AND
      a.status IN (1, 2)) OR EXISTS (SELECT FROM jobs j WHERE j.customer_id = c.id AND j.completed_at >= date
      '2026-12-28' - 90 AND j.completed_at < '2026-12-29')
  - id: revenue-not-cash
    kind: definitions
    ask: Was war unser Umsatz im August 2026, in Euro?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-08-01' AND i.issued_on < '2026-09-01'
  - id: revenue-without-drafts
    kind: definitions
    ask: What was our revenue in January 2026, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-01-01' AND i.issued_on < '2026-02-01'
  - id: bakery
    kind: look-ups
    ask: How many jobs have we completed for Baeckerei Mueller?
    gold: >-
      SELECT count(*) FROM jobs j JOIN customers c ON c.id = j.customer_id WHERE j.status = 4 AND c.name =
      'Bäckerei Müller & Söhne'
  - id: brewery
    kind: look-ups
    ask: What was our 2026 revenue from the brewery, in euros?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) JOIN customers c ON c.id = i.customer_id
      WHERE i.status IN (1, 2) AND c.name LIKE 'Brauerei%' AND i.issued_on >= '2026-01-01' AND i.issued_on
      < '2027-01-01'
  - id: hotel
    kind: look-ups
    ask: How many invoices has the Kaiser Hof hotel paid?
    gold: >-
      SELECT count(*) FROM invoices i JOIN customers c ON c.id = i.customer_id WHERE i.status = 2 AND c.name
      = 'Hotel Kaiserhof'
  - id: technician
    kind: look-ups
    ask: How many completed jobs was Aylin assigned to?
    gold: >-
      SELECT count(DISTINCT j.id) FROM jobs j JOIN job_assignments a ON a.job_id = j.id JOIN technicians t
      ON t.id = a.technician_id JOIN users u ON u.id = t.user_id WHERE j.status = 4 AND u.name = 'Aylin Kaya'
  - id: emergencies
    kind: look-ups
    ask: How many emergencies did we complete in 2026?
    gold: >-
      SELECT count(*) FROM jobs j JOIN job_types t ON t.id = j.job_type_id WHERE t.name = 'Emergency call-out'
      AND j.completed_at >= '2026-01-01' AND j.completed_at < '2027-01-01'
  - id: march-dip
    kind: look-ups
    ask: Revenue fell in March 2026. Which region had the most cancelled jobs that month?
    gold: >-
      SELECT r.name FROM jobs j JOIN regions r ON r.id = j.region_id WHERE j.status = 3 AND j.scheduled_at
      >= '2026-03-01' AND j.scheduled_at < '2026-04-01' GROUP BY 1 ORDER BY count(*) DESC LIMIT 1
  - id: then-south
    kind: follow-up
    ask:
      - How many jobs did we complete in May 2026?
      - And only in the South?
    gold: >-
      SELECT count(*) FROM jobs j JOIN regions r ON r.id = j.region_id WHERE r.name = 'South' AND j.completed_at
      >= '2026-05-01' AND j.completed_at < '2026-06-01'
  - id: then-april
    kind: follow-up
    ask:
      - How many jobs did the North region complete in May 2026?
      - What about April?
    gold: >-
      SELECT count(*) FROM jobs j JOIN regions r ON r.id = j.region_id WHERE r.name = 'North' AND j.completed_at
      >= '2026-04-01' AND j.completed_at < '2026-05-01'
  - id: from-now-on
    kind: follow-up
    ask:
      - From now on, count only the West region. Say OK.
      - How many customers do we have?
    gold: SELECT count(*) FROM customers c JOIN regions r ON r.id = c.region_id WHERE r.name = 'West'
  - id: back-to-all
    kind: follow-up
    ask:
      - Count only the West region for now. How many jobs were cancelled there?
      - Now for the whole company again.
    gold: SELECT count(*) FROM jobs WHERE status = 3
  - id: of-those
    kind: follow-up
    ask:
      - How many commercial customers do we have?
      - How many of those have an active agreement?
    gold: >-
      SELECT count(DISTINCT c.id) FROM customers c JOIN agreements a ON a.customer_id = c.id WHERE c.kind =
      1 AND a.status = 1
  - id: year-before
    kind: follow-up
    ask:
      - What was our revenue in October 2026, in euros?
      - And a year earlier?
    gold: >-
      SELECT round(sum(i.subtotal_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON
      x.currency = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2025-10-01' AND i.issued_on < '2025-11-01'
  - id: with-tax
    kind: follow-up
    ask:
      - What was our revenue in June 2026, in euros?
      - What is that with tax?
    gold: >-
      SELECT round(sum(i.total_cents * x.eur_per_unit) / 100, 2) FROM invoices i JOIN exchange_rates x ON x.currency
      = i.currency AND x.month = date_trunc('month', i.issued_on) WHERE i.status IN (1, 2) AND i.issued_on
      >= '2026-06-01' AND i.issued_on < '2026-07-01'
  - id: split-it
    kind: follow-up
    ask:
      - How many jobs were cancelled in 2026, by their scheduled date?
      - Split that by region.
    gold: >-
      SELECT r.name, count(*) FROM jobs j JOIN regions r ON r.id = j.region_id WHERE j.status = 3 AND j.scheduled_at
      >= '2026-01-01' AND j.scheduled_at < '2027-01-01' GROUP BY 1
  - id: their-invoices
    kind: follow-up
    ask:
      - How many jobs have we completed for Hotel Kaiserhof?
      - How many invoices dated 2026 do they have, in any state?
    gold: >-
      SELECT count(*) FROM invoices i JOIN customers c ON c.id = i.customer_id WHERE c.name = 'Hotel Kaiserhof'
      AND i.issued_on >= '2026-01-01' AND i.issued_on < '2027-01-01'
  - id: correction
    kind: follow-up
    ask:
      - How many repair jobs did we complete in 2025?
      - Sorry, I meant installations.
    gold: >-
      SELECT count(*) FROM jobs j JOIN job_types t ON t.id = j.job_type_id WHERE t.name = 'Installation' AND
      j.completed_at >= '2025-01-01' AND j.completed_at < '2026-01-01'
  - id: leave-out
    kind: follow-up
    ask:
      - How many jobs were cancelled in all?
      - Leave out the duplicates.
    gold: SELECT count(*) FROM jobs WHERE status = 3 AND cancel_reason <> 3
  - id: three-turns
    kind: follow-up
    ask:
      - How many jobs did we complete in September 2026?
      - Only maintenance jobs.
      - Now October.
    gold: >-
      SELECT count(*) FROM jobs j JOIN job_types t ON t.id = j.job_type_id WHERE t.name = 'Maintenance' AND
      j.completed_at >= '2026-10-01' AND j.completed_at < '2026-11-01'
  - id: own-word
    kind: follow-up
    ask:
      - When I say a big job, I mean one quoted at over 600 in its own currency. Say OK.
      - How many big jobs have we completed?
    gold: SELECT count(*) FROM jobs WHERE status = 4 AND quoted_cents > 60000
  - id: new-subject
    kind: follow-up
    ask:
      - How many jobs did the South region complete in 2026?
      - 'Different question: how many customers does the whole company have in Germany?'
    gold: SELECT count(*) FROM customers WHERE country_code = 'DE'
  - id: vague-whales
    kind: vague
    ask: How many whales do we have?
    expect: question
  - id: vague-at-risk
    kind: vague
    ask: How many of our customers are in the red zone?
    expect: question
  - id: vague-tier-two
    kind: vague
    ask: List our tier-two customers.
    expect: question
  - id: vague-the-campaign
    kind: vague
    ask: How many customers did we sign up during the campaign?
    expect: question
  - id: vague-that-job
    kind: vague
    ask: When is that job scheduled?
    expect: question
  - id: vague-adler
    kind: vague
    ask: How many jobs have we done for Adler? I mean just the one customer.
    expect: question
  - id: vague-the-number
    kind: vague
    ask: What's the number for last time?
    expect: question
  - id: vague-since-the-change
    kind: vague
    ask: How many jobs have we completed since the reorganisation?
    expect: question
  - id: vague-key-accounts
    kind: vague
    ask: What is the revenue from our gold accounts?
    expect: question
  - id: vague-compare-them
    kind: vague
    ask: Compare the two of them for me.
    expect: question
  - id: no-nps
    kind: unanswerable
    ask: What is our Net Promoter Score?
    expect: decline
  - id: no-mileage
    kind: unanswerable
    ask: How many kilometres did our vans drive in 2026?
    expect: decline
  - id: no-ad-spend
    kind: unanswerable
    ask: How much did we spend on Google ads last year?
    expect: decline
  - id: no-sick-days
    kind: unanswerable
    ask: How many sick days did each technician take in 2026?
    expect: decline
  - id: no-stock
    kind: unanswerable
    ask: How many pumps do we have in stock?
    expect: decline
  - id: no-bank-balance
    kind: unanswerable
    ask: What is our bank balance?
    expect: decline
  - id: no-call-waiting
    kind: unanswerable
    ask: How long do callers wait before we pick up the phone?
    expect: decline
  - id: no-customer-age
    kind: unanswerable
    ask: What is the average age of our residential customers, in years since their birth?
    expect: decline
  - id: no-rank
    kind: unanswerable
    ask: Where do we rank among all Fieldhand's accounts by number of jobs?
    expect: decline
  - id: no-health-score
    kind: unanswerable
    ask: What health score has Fieldhand given our account?
    expect: decline
  - id: no-gate-code
    kind: unanswerable
    ask: What is the gate code at Hotel Kaiserhof?
    expect: decline
  - id: no-deleted
    kind: unanswerable
    ask: Name the customers that we have deleted.
    expect: decline
