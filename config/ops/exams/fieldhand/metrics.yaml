# Fieldhand's definitions. Apply this after descant.yaml.
metrics:
  revenue:
    description: Sent or paid invoices before tax, by the day of issue, at their month's exchange rate.
    synonyms: [sales, turnover, invoiced]
    unit: EUR
    source: fieldhand
    query: >-
      SELECT i.issued_on, i.subtotal_cents * x.eur_per_unit / 100 AS euros, i.currency, r.name AS region, c.kind
      FROM invoices i
      JOIN exchange_rates x ON x.currency = i.currency AND x.month = date_trunc('month', i.issued_on)
      LEFT JOIN customers c ON c.id = i.customer_id LEFT JOIN regions r ON r.id = c.region_id
      WHERE i.status IN (1, 2)
    sum: euros
    time: issued_on
    by:
      region: region
      customer_kind: {path: kind, synonyms: [customer type, segment]}
      currency: currency
  jobs_completed:
    description: Jobs that were completed, by the day of completion.
    synonyms: [completed jobs, finished jobs, jobs finished, jobs done]
    source: fieldhand
    table: jobs
    count: "*"
    where: status = 4
    time: completed_at
    by:
      region: region_id.name
      customer_kind: {path: customer_id.kind, synonyms: [customer type, segment]}
      job_type: job_type_id.name
  jobs_cancelled:
    description: Jobs that were cancelled, by the day that they were scheduled for.
    synonyms: [cancelled jobs, job cancellations]
    source: fieldhand
    table: jobs
    count: "*"
    where: status = 3
    time: scheduled_at
    by:
      region: region_id.name
      customer_kind: {path: customer_id.kind, synonyms: [customer type, segment]}
      job_type: job_type_id.name
      reason: {path: cancel_reason, synonyms: [cancellation reason]}
  revenue_per_job:
    description: Revenue over jobs completed.
    unit: EUR
    formula: revenue / jobs_completed
  new_customers:
    description: Customers, by the day that they were added.
    source: fieldhand
    table: customers
    count: "*"
    time: created_at
    by:
      region: region_id.name
      customer_kind: {path: kind, synonyms: [customer type, segment]}
      country: country_code.name
  average_rating:
    description: The mean of reviews' ratings, by the day that their job was completed.
    synonyms: [average review score]
    source: fieldhand
    table: reviews
    average: rating
    time: job_id.completed_at
    by: {region: job_id.region_id.name, job_type: job_id.job_type_id.name}
  mrr:
    description: >-
      Agreements that are running at the period's end, and are neither trials nor paused: the price less its
      discount, over the months of the plan's interval.
    synonyms: [monthly recurring revenue]
    unit: EUR
    source: fieldhand
    query: >-
      SELECT a.price_cents * (100 - a.discount_pct) * x.eur_per_unit / 10000
        / (ARRAY[1, 3, 12])[p.billing_interval + 1] AS euros, p.name AS plan, r.name AS region
      FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id
      JOIN exchange_rates x ON x.currency = a.currency
        AND x.month = (SELECT max(month) FROM exchange_rates WHERE month < {period.end})
      JOIN customers c ON c.id = a.customer_id LEFT JOIN regions r ON r.id = c.region_id
      WHERE a.status IN (1, 2, 4) AND a.started_on < {period.end}
        AND (a.cancelled_on IS NULL OR a.cancelled_on >= {period.end})
    sum: euros
    by: {plan: plan, region: region}
  agreements_cancelled:
    description: Agreements, by the day that they were cancelled.
    synonyms: [cancelled agreements]
    source: fieldhand
    table: agreements
    count: "*"
    where: cancelled_on IS NOT NULL
    time: cancelled_on
    by: {plan: service_plan_id.name, region: customer_id.region_id.name}
  agreements_at_start:
    description: Agreements other than trials that had started by the period's first day, and weren't cancelled before it.
    source: fieldhand
    query: >-
      SELECT p.name AS plan, r.name AS region
      FROM agreements a JOIN service_plans p ON p.id = a.service_plan_id
      JOIN customers c ON c.id = a.customer_id LEFT JOIN regions r ON r.id = c.region_id
      WHERE a.status <> 0 AND a.started_on <= {period.start}
        AND (a.cancelled_on IS NULL OR a.cancelled_on >= {period.start})
    count: "*"
    by: {plan: plan, region: region}
  churn:
    description: Agreements cancelled in the period, as a share of those that were running at its start.
    synonyms: [churn rate]
    unit: "%"
    formula: 100 * agreements_cancelled / agreements_at_start
  active_customers:
    description: Customers with a running agreement at the period's end, or a job completed in the 90 days before.
    source: fieldhand
    query: >-
      SELECT r.name AS region, c.kind FROM customers c LEFT JOIN regions r ON r.id = c.region_id
      WHERE c.id IN (
        SELECT customer_id FROM agreements WHERE status IN (1, 2, 4) AND started_on < {period.end}
          AND (cancelled_on IS NULL OR cancelled_on >= {period.end})
        UNION SELECT customer_id FROM jobs
          WHERE status = 4 AND completed_at >= {period.end} - 91 AND completed_at < {period.end})
    count: "*"
    by:
      region: region
      customer_kind: {path: kind, synonyms: [customer type, segment]}
