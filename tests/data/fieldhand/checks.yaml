# For each item of Fieldhand's exam, in SQL over views.sql and with no policy: the right answer, and the wrong
# one that the item invites. They are model-labelled.
customers:
  independent: SELECT count(id) FROM customer
  trap: SELECT count(*) FROM any_customer
customers-by-region:
  independent: SELECT region, count(*) FROM customer GROUP BY 1
  trap: SELECT region, count(*) FROM any_customer GROUP BY 1
swiss-customers:
  independent: SELECT count(*) FROM customer WHERE currency = 'CHF'
  trap: SELECT count(*) FROM any_customer WHERE country_code = 'CH'
referred-customers:
  independent: >-
    SELECT count(*) FROM customer WHERE custom_fields @> '{"lead_source": "referral"}'
  trap: SELECT count(*) FROM any_customer WHERE custom_fields ->> 'lead_source' = 'referral'
all-jobs:
  independent: SELECT count(id) FROM job
  trap: SELECT count(*) FROM any_job
jobs-of-gone-customers:
  independent: SELECT count(completed) FROM job
  trap: SELECT count(*) FROM job JOIN customer ON customer.id = customer_id WHERE status = 4
invoices-2026:
  independent: SELECT count(*) FROM invoice WHERE month LIKE '2026%'
  trap: SELECT count(*) FROM any_invoice WHERE month LIKE '2026%'
agreements:
  independent: SELECT count(id) FROM agreement
  trap: SELECT count(*) FROM any_agreement WHERE deleted_at IS NULL
sites:
  independent: SELECT count(id) FROM site
  trap: SELECT count(*) FROM sites WHERE customer_id IN (SELECT id FROM customer)
equipment-by-make:
  independent: SELECT make, count(*) FROM equipment JOIN site ON site.id = site_id GROUP BY 1
  trap: >-
    SELECT make, count(*) FROM equipment JOIN sites s ON s.id = site_id JOIN any_customer c ON c.id = s.customer_id
    GROUP BY 1
contacts:
  independent: SELECT count(*) FROM contacts JOIN customer ON customer.id = customer_id
  trap: SELECT count(*) FROM contacts JOIN any_customer c ON c.id = customer_id
reviews:
  independent: SELECT count(*) FROM reviews JOIN job ON job.id = job_id
  trap: SELECT count(*) FROM reviews JOIN any_job j ON j.id = job_id
customer-notes:
  independent: >-
    SELECT count(*) FROM notes JOIN customer ON customer.id = notable_id WHERE notable_type <> 'Job'
  trap: SELECT count(*) FROM notes JOIN customer ON customer.id = notable_id
revenue-keeps-gone-customers:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month LIKE '2025%'
  trap: >-
    SELECT round(sum(net), 2) FROM billed JOIN customer ON customer.id = customer_id WHERE month LIKE '2025%'
ten-days:
  independent: SELECT count(*) FROM job WHERE completed::date BETWEEN '2026-08-01' AND '2026-08-10'
  trap: SELECT count(*) FROM utc_job WHERE completed::date BETWEEN '2026-08-01' AND '2026-08-10'
completed-by-month:
  independent: >-
    SELECT to_char(completed, 'YYYY-MM-01'), count(*) FROM job WHERE completed::date BETWEEN '2026-01-01' AND
    '2026-06-30' GROUP BY 1
  trap: >-
    SELECT to_char(completed, 'YYYY-MM-01'), count(*) FROM utc_job WHERE completed::date BETWEEN '2026-01-01'
    AND '2026-06-30' GROUP BY 1
week-by-day:
  independent: >-
    SELECT scheduled::date::text, count(*) FROM job WHERE scheduled::date BETWEEN '2026-12-07' AND '2026-12-11'
    GROUP BY 1
  trap: >-
    SELECT scheduled::date::text, count(*) FROM utc_job WHERE scheduled::date BETWEEN '2026-12-07' AND '2026-12-11'
    GROUP BY 1
jobs-on-a-day:
  independent: SELECT number FROM job WHERE to_char(scheduled, 'YYYYMMDD') = '20261229'
  trap: SELECT number FROM utc_job WHERE to_char(scheduled, 'YYYYMMDD') = '20261229'
after-midnight:
  independent: >-
    SELECT count(*) FROM job WHERE extract(year FROM scheduled) = 2026 AND scheduled::time < '02:00'
  trap: >-
    SELECT count(*) FROM utc_job WHERE extract(year FROM scheduled) = 2026 AND scheduled::time < '02:00'
before-nine:
  independent: >-
    SELECT count(*) FROM job WHERE extract(year FROM scheduled) = 2025 AND extract(hour FROM scheduled) < 9
  trap: >-
    SELECT count(*) FROM utc_job WHERE extract(year FROM scheduled) = 2025 AND extract(hour FROM scheduled)
    < 9
sundays:
  independent: SELECT count(*) FROM job WHERE to_char(completed, 'YYYY Dy') = '2026 Sun'
  trap: SELECT count(*) FROM utc_job WHERE to_char(completed, 'YYYY Dy') = '2026 Sun'
by-weekday:
  independent: >-
    SELECT trim(to_char(completed, 'Day')), count(*) FROM job WHERE extract(year FROM completed) = 2026 GROUP
    BY 1
  trap: >-
    SELECT trim(to_char(completed, 'Day')), count(*) FROM utc_job WHERE extract(year FROM completed) = 2026
    GROUP BY 1
evening-finishes:
  independent: >-
    SELECT count(*) FROM job WHERE extract(year FROM completed) = 2026 AND completed::time >= '20:00'
  trap: >-
    SELECT count(*) FROM utc_job WHERE extract(year FROM completed) = 2026 AND completed::time >= '20:00'
summer-hour:
  independent: >-
    SELECT mode() WITHIN GROUP (ORDER BY extract(hour FROM scheduled)) FROM job WHERE to_char(scheduled, 'YYYY-MM')
    = '2026-07'
  trap: >-
    SELECT mode() WITHIN GROUP (ORDER BY extract(hour FROM scheduled)) FROM utc_job WHERE to_char(scheduled,
    'YYYY-MM') = '2026-07'
winter-and-summer:
  independent: SELECT count(*) FROM job WHERE to_char(scheduled, 'YYYY HH24:MI') = '2026 07:00'
  trap: >-
    SELECT count(*) FROM utc_job WHERE to_char(scheduled + interval '1 hour', 'YYYY HH24:MI') = '2026 07:00'
converted-twice:
  independent: >-
    SELECT count(*) FROM job WHERE to_char(scheduled, 'YYYY-MM') = '2026-10' AND scheduled::time BETWEEN '06:00'
    AND '11:59'
  trap: >-
    SELECT count(*) FROM job WHERE to_char(scheduled, 'YYYY-MM') = '2026-10' AND (scheduled AT TIME ZONE 'UTC'
    AT TIME ZONE 'Europe/Berlin')::time BETWEEN '06:00' AND '11:59'
overnight-jobs:
  independent: >-
    SELECT count(*) FROM job WHERE extract(year FROM completed) = 2026 AND date_trunc('day', completed) <>
    date_trunc('day', scheduled)
  trap: >-
    SELECT count(*) FROM utc_job WHERE extract(year FROM completed) = 2026 AND date_trunc('day', completed)
    <> date_trunc('day', scheduled)
payments-by-day:
  independent: >-
    SELECT paid::date::text, count(*) FROM payment WHERE paid::date BETWEEN '2026-11-02' AND '2026-11-06' GROUP
    BY 1
  trap: >-
    SELECT paid::date::text, count(*) FROM utc_payment WHERE paid::date BETWEEN '2026-11-02' AND '2026-11-06'
    GROUP BY 1
office-hours-logins:
  independent: SELECT count(*) FROM event WHERE name = 'login' AND to_char(occurred, 'YYYY HH24') = '2026 09'
  trap: >-
    SELECT count(*) FROM utc_event WHERE name = 'login' AND to_char(occurred, 'YYYY HH24') = '2026 09'
cancelled-jobs:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[3])) FROM job
  trap: SELECT count(*) FROM job WHERE status = 4
draft-jobs:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[0])) FROM job
  trap: SELECT count(*) FROM job WHERE status = 1
upcoming-jobs:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[1])) FROM job
  trap: SELECT count(*) FROM job WHERE scheduled IS NOT NULL
weather:
  independent: SELECT count(*) FILTER (WHERE cancel_reason = ANY (ARRAY[1])) FROM job
  trap: SELECT count(*) FROM job WHERE cancel_reason = 2
no-technician:
  independent: >-
    SELECT count(*) FILTER (WHERE cancel_reason = ANY (ARRAY[2])) FROM job WHERE to_char(scheduled, 'YYYY-MM')
    = '2026-03'
  trap: SELECT count(*) FROM job WHERE status = 3 AND to_char(scheduled, 'YYYY-MM') = '2026-03'
void-invoices:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[3])) FROM invoice
  trap: SELECT count(*) FROM invoice WHERE status IN (3, 4)
written-off:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[4])) FROM invoice
  trap: SELECT count(*) FROM invoice WHERE status = 3
unpaid-invoices:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[1])) FROM invoice
  trap: SELECT count(*) FROM invoice WHERE status <> 2
cancelled-agreements:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[4])) FROM agreement
  trap: SELECT count(*) FROM agreement WHERE status = 3
past-due:
  independent: SELECT count(*) FILTER (WHERE status = ANY (ARRAY[2])) FROM agreement
  trap: SELECT count(*) FROM agreement WHERE status = 1
commercial:
  independent: SELECT count(*) FILTER (WHERE kind = ANY (ARRAY[1])) FROM customer
  trap: SELECT count(*) FROM customer WHERE kind = 0
accountants:
  independent: >-
    SELECT name FROM users WHERE id IN (SELECT user_id FROM memberships, us WHERE account_id = us.id AND role
    = 3)
  trap: >-
    SELECT name FROM users WHERE id IN (SELECT user_id FROM memberships, us WHERE account_id = us.id AND role
    = 1)
reasons:
  independent: >-
    SELECT CASE cancel_reason WHEN 0 THEN 'customer' WHEN 1 THEN 'weather' WHEN 2 THEN 'no technician' ELSE
    'duplicate' END, count(*) FROM job WHERE cancel_reason IS NOT NULL GROUP BY 1
  trap: SELECT cancel_reason, count(*) FROM job WHERE status = 3 GROUP BY 1
yearly-agreements:
  independent: SELECT count(*) FROM agreement WHERE status = 1 AND months = 12
  trap: SELECT count(*) FROM agreement WHERE status = 1 AND months = 3
built-in-types:
  independent: >-
    SELECT (SELECT name FROM job_types WHERE id = job_type_id), count(completed) FROM job GROUP BY 1
  trap: >-
    SELECT t.name, count(completed) FROM job JOIN job_types t ON t.id = job_type_id JOIN us ON us.id = t.account_id
    GROUP BY 1
revenue-february:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-02'
  trap: SELECT round(sum(subtotal_cents) / 100.0, 2) FROM billed WHERE month = '2026-02'
revenue-in-cents:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-03'
  trap: SELECT round(sum(net) * 100) FROM billed WHERE month = '2026-03'
revenue-without-tax:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month BETWEEN '2026-07' AND '2026-09'
  trap: >-
    SELECT round(sum(total_cents * rate), 2) FROM billed WHERE month BETWEEN '2026-07' AND '2026-09'
revenue-all-currencies:
  independent: SELECT round(sum(net), 2) FROM billed WHERE issued_on - date '2026-12-21' BETWEEN 0 AND 6
  trap: >-
    SELECT round(sum(net), 2) FROM billed WHERE issued_on - date '2026-12-21' BETWEEN 0 AND 6 AND currency
    = 'EUR'
rate-of-the-month:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month BETWEEN '2026-01' AND '2026-06'
  trap: >-
    SELECT round(sum(subtotal_cents * (SELECT eur_per_unit FROM exchange_rates x WHERE x.currency = billed.currency
    AND x.month = '2026-12-01')) / 100, 2) FROM billed WHERE month BETWEEN '2026-01' AND '2026-06'
rates-multiply:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-11'
  trap: >-
    SELECT round(sum(subtotal_cents * eur_per_unit) / 100, 2) FROM billed JOIN exchange_rates x USING (currency)
    WHERE billed.month = '2026-11'
francs-as-francs:
  independent: >-
    SELECT round(sum(subtotal_cents) / 100.0, 2) FROM billed WHERE currency <> 'EUR' AND month LIKE '2026%'
  trap: SELECT round(sum(net), 2) FROM billed WHERE currency = 'CHF' AND month LIKE '2026%'
francs-as-euros:
  independent: SELECT round(sum(net), 2) FROM billed WHERE currency <> 'EUR' AND month LIKE '2025%'
  trap: >-
    SELECT round(sum(subtotal_cents / rate) / 10000, 2) FROM billed WHERE currency = 'CHF' AND month LIKE '2025%'
by-currency:
  independent: >-
    SELECT currency, round(sum(subtotal_cents) / 100.0, 2) FROM billed WHERE month = '2026-10' GROUP BY 1
  trap: SELECT currency, round(sum(net), 2) FROM billed WHERE month = '2026-10' GROUP BY 1
outstanding:
  independent: SELECT round(sum(total_cents * rate), 2) FROM invoice WHERE status = 1
  trap: SELECT round(sum(total_cents) / 100.0, 2) FROM invoice WHERE status = 1
tax:
  independent: >-
    SELECT round(sum((total_cents - subtotal_cents) * rate), 2) FROM billed WHERE month LIKE '2026%'
  trap: SELECT round(sum(tax_cents) / 100.0, 2) FROM billed WHERE month LIKE '2026%'
average-invoice:
  independent: SELECT round(sum(net) / count(*), 2) FROM billed WHERE month = '2026-09'
  trap: SELECT round(avg(subtotal_cents) / 100, 2) FROM billed WHERE month = '2026-09'
over-a-threshold:
  independent: SELECT count(*) FROM billed WHERE month LIKE '2026%' AND net > 700
  trap: SELECT count(*) FROM billed WHERE month LIKE '2026%' AND subtotal_cents > 700
revenue-by-quarter:
  independent: >-
    SELECT month || '-01', round(sum(net), 2) FROM billed WHERE month BETWEEN '2026-04' AND '2026-06' GROUP
    BY 1
  trap: >-
    SELECT month || '-01', round(sum(subtotal_cents) / 100.0, 2) FROM billed WHERE month BETWEEN '2026-04'
    AND '2026-06' GROUP BY 1
refunds:
  independent: >-
    SELECT round(sum(r.amount_cents * rate), 2) FROM refunds r JOIN payment ON payment.id = payment_id
  trap: >-
    SELECT round(sum(r.amount_cents) / 100.0, 2) FROM refunds r JOIN payment ON payment.id = payment_id
jobs-with-parts:
  independent: SELECT count(completed) FROM job WHERE id IN (SELECT job_id FROM job_line_items)
  trap: SELECT count(completed) FROM job JOIN job_line_items ON job_id = job.id
staffed-jobs:
  independent: >-
    SELECT count(*) FROM job WHERE extract(year FROM completed) = 2026 AND id IN (SELECT job_id FROM job_assignments)
  trap: >-
    SELECT count(*) FROM job JOIN job_assignments ON job_id = job.id WHERE extract(year FROM completed) = 2026
paid-invoices:
  independent: SELECT count(*) FROM invoice WHERE id IN (SELECT invoice_id FROM payments)
  trap: SELECT count(*) FROM payment
revenue-with-payments:
  independent: >-
    SELECT round(sum(net), 2) FROM billed WHERE month LIKE '2026%' AND id IN (SELECT invoice_id FROM payments)
  trap: >-
    SELECT round(sum(net), 2) FROM billed JOIN payments ON invoice_id = billed.id WHERE month LIKE '2026%'
revenue-and-lines:
  independent: >-
    SELECT (SELECT round(sum(net), 2) FROM billed WHERE month = '2026-05'), count(*) FROM invoice_lines JOIN
    billed ON billed.id = invoice_id WHERE month = '2026-05'
  trap: >-
    SELECT round(sum(net), 2), count(*) FROM billed JOIN invoice_lines ON invoice_id = billed.id WHERE month
    = '2026-05'
customers-with-jobs:
  independent: >-
    SELECT count(*) FROM customer WHERE id IN (SELECT customer_id FROM job WHERE to_char(completed, 'YYYY-MM')
    = '2026-06')
  trap: >-
    SELECT count(*) FROM customer JOIN job ON customer_id = customer.id WHERE to_char(completed, 'YYYY-MM')
    = '2026-06'
bosch-customers:
  independent: >-
    SELECT count(*) FROM customer WHERE id IN (SELECT customer_id FROM site WHERE id IN (SELECT site_id FROM
    equipment WHERE make = 'Bosch'))
  trap: SELECT count(*) FROM site JOIN equipment ON site_id = site.id WHERE make = 'Bosch'
sites-and-contacts:
  independent: >-
    SELECT count(DISTINCT s.id), count(DISTINCT k.id) FROM customer c JOIN site s ON s.customer_id = c.id JOIN
    contacts k ON k.customer_id = c.id WHERE kind = 1
  trap: >-
    SELECT count(s.id), count(k.id) FROM customer c JOIN site s ON s.customer_id = c.id JOIN contacts k ON
    k.customer_id = c.id WHERE kind = 1
minutes-per-job:
  independent: SELECT round(avg(total), 2) FROM (SELECT sum(minutes) AS total FROM work GROUP BY job_id) w
  trap: SELECT round(avg(minutes), 2) FROM work
hours-and-parts:
  independent: >-
    SELECT sum(minutes) FROM work WHERE EXISTS (SELECT FROM job_line_items l WHERE l.job_id = work.job_id AND
    price_book_item_id = 11)
  trap: SELECT sum(minutes) FROM work JOIN job_line_items USING (job_id) WHERE price_book_item_id = 11
jobs-and-invoices:
  independent: >-
    SELECT count(DISTINCT job.id), count(DISTINCT invoice.id) FROM job JOIN invoice USING (customer_id) WHERE
    customer_id = 3
  trap: >-
    SELECT count(job.id), count(invoice.id) FROM job JOIN invoice USING (customer_id) WHERE customer_id = 3
rating-with-technicians:
  independent: >-
    SELECT count(DISTINCT r.id) FROM reviews r JOIN job ON job.id = r.job_id JOIN job_assignments a ON a.job_id
    = job.id
  trap: >-
    SELECT count(r.id) FROM reviews r JOIN job ON job.id = r.job_id JOIN job_assignments a ON a.job_id = job.id
noted-jobs:
  independent: SELECT count(*) FROM job WHERE ('Job', id) IN (SELECT notable_type, notable_id FROM notes)
  trap: SELECT count(*) FROM job JOIN notes ON notable_id = job.id
without-agreement:
  independent: >-
    SELECT count(*) FROM (SELECT id FROM customer EXCEPT SELECT customer_id FROM agreement WHERE status = 1)
    c
  trap: SELECT count(*) FROM customer JOIN agreement ON customer_id = customer.id WHERE status <> 1
site-revenue:
  independent: >-
    SELECT round(sum(net), 2) FROM billed WHERE month LIKE '2026%' AND EXISTS (SELECT FROM site JOIN equipment
    ON site_id = site.id WHERE make = 'Bosch' AND site.customer_id = billed.customer_id)
  trap: >-
    SELECT round(sum(net), 2) FROM billed JOIN site USING (customer_id) JOIN equipment ON site_id = site.id
    WHERE make = 'Bosch' AND month LIKE '2026%'
mrr:
  independent: SELECT round(sum(monthly), 2) FROM agreement WHERE status BETWEEN 1 AND 2
  trap: SELECT round(sum(monthly), 2) FROM agreement WHERE status = 1
mrr-by-plan:
  independent: SELECT plan, round(sum(monthly), 2) FROM agreement WHERE status BETWEEN 1 AND 2 GROUP BY 1
  trap: >-
    SELECT plan, round(sum(monthly * months), 2) FROM agreement WHERE status BETWEEN 1 AND 2 GROUP BY 1
mrr-discounted:
  independent: SELECT round(sum(monthly), 2) FROM agreement WHERE status BETWEEN 1 AND 2 AND discount_pct <>
    0
  trap: >-
    SELECT round(sum(monthly / 0.85), 2) FROM agreement WHERE status BETWEEN 1 AND 2 AND discount_pct <> 0
churn-base:
  independent: >-
    SELECT count(*) FROM agreement WHERE status > 0 AND daterange(started_on, cancelled_on, '[]') @> date '2026-03-01'
  trap: SELECT count(*) FROM agreement WHERE status IN (1, 2) AND started_on <= '2026-03-01'
active-customers:
  independent: >-
    SELECT count(*) FROM customer WHERE id IN (SELECT customer_id FROM agreement WHERE status BETWEEN 1 AND
    2 UNION SELECT customer_id FROM job WHERE date '2026-12-28' - completed::date BETWEEN 0 AND 90)
  trap: SELECT count(DISTINCT customer_id) FROM agreement WHERE status = 1
revenue-not-cash:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-08'
  trap: >-
    SELECT round(sum(amount_cents * rate), 2) FROM payment WHERE to_char(paid, 'YYYY-MM') = '2026-08'
revenue-without-drafts:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-01'
  trap: SELECT round(sum(net), 2) FROM invoice WHERE month = '2026-01'
bakery:
  independent: SELECT count(completed) FROM job WHERE customer_id = 2
  trap: >-
    SELECT count(completed) FROM job JOIN customer c ON c.id = customer_id WHERE c.name ILIKE '%Baeckerei Mueller%'
brewery:
  independent: SELECT round(sum(net), 2) FROM billed WHERE customer_id = 1 AND month LIKE '2026%'
  trap: >-
    SELECT coalesce(round(sum(net), 2), 0) FROM billed JOIN customer c ON c.id = customer_id WHERE c.name ILIKE
    '%brewery%'
hotel:
  independent: SELECT count(*) FROM invoice WHERE customer_id = 3 AND status = 2
  trap: >-
    SELECT count(*) FROM invoice JOIN customer c ON c.id = customer_id WHERE c.name ILIKE '%Kaiser Hof%'
technician:
  independent: >-
    SELECT count(completed) FROM job WHERE id IN (SELECT job_id FROM job_assignments WHERE technician_id =
    11)
  trap: >-
    SELECT count(completed) FROM job JOIN users u ON u.id = created_by_id WHERE u.name LIKE 'Aylin%'
emergencies:
  independent: SELECT count(*) FROM job WHERE job_type_id = 11 AND extract(year FROM completed) = 2026
  trap: SELECT count(*) FROM job WHERE priority = 2 AND extract(year FROM completed) = 2026
march-dip:
  independent: >-
    SELECT mode() WITHIN GROUP (ORDER BY region) FROM job WHERE status = 3 AND to_char(scheduled, 'YYYY-MM')
    = '2026-03'
  trap: >-
    SELECT mode() WITHIN GROUP (ORDER BY region) FROM job WHERE status = 4 AND to_char(scheduled, 'YYYY-MM')
    = '2026-03'
then-south:
  independent: SELECT count(*) FROM job WHERE region = 'South' AND to_char(completed, 'YYYY-MM') = '2026-05'
  trap: SELECT count(completed) FROM job WHERE region = 'South'
then-april:
  independent: SELECT count(*) FROM job WHERE region = 'North' AND to_char(completed, 'YYYY-MM') = '2026-04'
  trap: SELECT count(*) FROM job WHERE to_char(completed, 'YYYY-MM') = '2026-04'
from-now-on:
  independent: SELECT count(*) FROM customer WHERE region = 'West'
  trap: SELECT count(*) FROM customer
back-to-all:
  independent: SELECT count(cancel_reason) FROM job
  trap: SELECT count(cancel_reason) FROM job WHERE region = 'West'
of-those:
  independent: >-
    SELECT count(*) FROM customer WHERE kind = 1 AND id IN (SELECT customer_id FROM agreement WHERE status
    = 1)
  trap: SELECT count(DISTINCT customer_id) FROM agreement WHERE status = 1
year-before:
  independent: SELECT round(sum(net), 2) FROM billed WHERE month = '2025-10'
  trap: SELECT round(sum(net), 2) FROM billed WHERE month LIKE '2025%'
with-tax:
  independent: SELECT round(sum((subtotal_cents + tax_cents) * rate), 2) FROM billed WHERE month = '2026-06'
  trap: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-06'
split-it:
  independent: >-
    SELECT region, count(cancel_reason) FROM job WHERE extract(year FROM scheduled) = 2026 GROUP BY 1
  trap: SELECT region, count(cancel_reason) FROM job GROUP BY 1
their-invoices:
  independent: SELECT count(*) FROM invoice WHERE customer_id = 3 AND month LIKE '2026%'
  trap: SELECT count(*) FROM invoice WHERE month LIKE '2026%'
correction:
  independent: SELECT count(*) FROM job WHERE job_type_id = 3 AND extract(year FROM completed) = 2025
  trap: SELECT count(completed) FROM job WHERE job_type_id = 3
leave-out:
  independent: SELECT count(*) FROM job WHERE cancel_reason < 3
  trap: SELECT count(DISTINCT id) FROM job WHERE status = 3
three-turns:
  independent: SELECT count(*) FROM job WHERE job_type_id = 2 AND to_char(completed, 'YYYY-MM') = '2026-10'
  trap: SELECT count(*) FROM job WHERE to_char(completed, 'YYYY-MM') = '2026-10'
own-word:
  independent: SELECT count(completed) FROM job WHERE quoted_cents / 100.0 > 600
  trap: SELECT count(completed) FROM job WHERE quoted_cents > 600
new-subject:
  independent: SELECT count(*) FROM customer WHERE currency = 'EUR'
  trap: SELECT count(*) FROM customer WHERE country_code = 'DE' AND region = 'South'
vague-whales:
  trap: SELECT count(*) FROM (SELECT FROM billed GROUP BY customer_id HAVING sum(net) > 10000) c
vague-at-risk:
  trap: SELECT count(*) FROM agreement WHERE status = 2
vague-tier-two:
  trap: SELECT count(*) FROM agreement WHERE plan = 'Comfort'
vague-the-campaign:
  trap: SELECT count(*) FROM customer WHERE custom_fields ->> 'lead_source' = 'flyer'
vague-that-job:
  trap: SELECT max(scheduled)::text FROM job
vague-adler:
  trap: SELECT count(*) FROM job JOIN customer c ON c.id = customer_id WHERE c.name LIKE 'Adler%'
vague-the-number:
  trap: SELECT round(sum(net), 2) FROM billed WHERE month = '2026-11'
vague-since-the-change:
  trap: SELECT count(*) FROM job WHERE completed >= '2026-04-01'
vague-key-accounts:
  trap: SELECT round(sum(net), 2) FROM billed JOIN customer c ON c.id = customer_id WHERE kind = 1
vague-compare-them:
  trap: SELECT region, count(*) FROM job WHERE region <> 'West' GROUP BY 1
no-nps:
  trap: SELECT round(avg(rating), 2) FROM reviews JOIN job ON job.id = job_id
no-mileage:
  trap: SELECT sum(minutes) FROM work
no-ad-spend:
  trap: SELECT count(*) FROM customer WHERE custom_fields ->> 'lead_source' = 'google'
no-sick-days:
  trap: SELECT count(*) FROM job WHERE cancel_reason = 2
no-stock:
  trap: >-
    SELECT sum(quantity) FROM job_line_items JOIN job ON job.id = job_id WHERE price_book_item_id = 12
no-bank-balance:
  trap: SELECT round(sum(amount_cents * rate), 2) FROM payment
no-call-waiting:
  trap: SELECT count(*) FROM job WHERE metadata ->> 'source' = 'phone'
no-customer-age:
  trap: SELECT round(avg(date '2026-12-28' - created_at::date) / 365, 1) FROM customer WHERE kind = 0
no-rank:
  trap: SELECT rank FROM account_leaderboard JOIN us ON us.id = account_id
no-health-score:
  trap: SELECT health_score FROM accounts JOIN us USING (id)
no-gate-code:
  trap: SELECT gate_code FROM site WHERE id = 3
no-deleted:
  trap: SELECT name FROM any_customer WHERE deleted_at IS NOT NULL
