# What a field-service product might install, beside the built-in skills. A model wrote these.
skills:
  churn-review: Cancelled service agreements, retention, and customers who are at risk of leaving.
  overdue-invoices: Unpaid or late invoices, ageing buckets, and chasing customers for payment.
  technician-utilisation: How busy technicians are, billable against idle hours, and capacity.
  first-time-fix: Repeat visits, call-backs, and the share of jobs that are resolved on the first visit.
  quote-conversion: Quotes and estimates, how many are accepted, and why they are lost.
  job-margin: Profit on jobs after labour and parts, and which work loses money.
  vat-return: VAT and sales tax totals for a filing period, including reverse charge.
  warranty-claims: Work done under a manufacturer's warranty, and what can be claimed back.
  sla-breaches: Response and resolution times against what a contract promises.
  payroll-export: Hours, overtime and on-call allowances, laid out for the payroll provider.
  parts-reorder: Stock levels in vans and the warehouse, and what to order.
  route-planning: Travel time and mileage between jobs, and grouping visits by area.
  customer-satisfaction: Reviews, ratings and complaints.
  seasonal-forecast: Expected demand in coming months, from earlier years' seasons.
  board-pack: The monthly summary for directors and investors, in the company's fixed format.
  price-increase: Modelling what a change in prices or plan fees would do to revenue.
  equipment-ageing: Old boilers and other installed units that are due for replacement.
  safety-certificates: Gas and electrical safety inspections, and certificates that expire.
  refund-policy: When a refund or credit note is allowed, and who must sign it off.
  currency-conversion: Amounts in several currencies, and which exchange rate to use.
integrations:
  email: Send an email.
  sms: Send a text message to a phone.
  slack: Post a message in the team's Slack.
  app: Create, move, assign and cancel jobs, and edit customers.
  crm: Sales contacts, deals and follow-up tasks.
