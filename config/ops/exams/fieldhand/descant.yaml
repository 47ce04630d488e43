sources:
  fieldhand:
    kind: postgres
    url: ${FIELDHAND_URL}
    description: A field-service company's customers, jobs, agreements, invoices and payments.
    timestamps: UTC
    tables:
      accounts: {tenant: id, columns: [id, name, time_zone, default_currency]}
      memberships:
        tenant: account_id
        hidden: [invitation_token]
        labels: {role: {0: owner, 1: regional manager, 2: technician, 3: accountant}}
      users: {via: {column: id, table: memberships, key: user_id}, columns: [id, name, email]}
      regions: {tenant: account_id}
      technicians: {tenant: account_id, where: deleted_at IS NULL}
      customers:
        tenant: account_id
        where: deleted_at IS NULL
        labels: {kind: {0: residential, 1: commercial}}
      contacts: {via: {column: customer_id, table: customers, key: id}, hidden: [portal_token]}
      sites: {via: {column: customer_id, table: customers, key: id}, where: deleted_at IS NULL, hidden: [gate_code]}
      equipment: {via: {column: site_id, table: sites, key: id}}
      job_types: {tenant: account_id, unowned: shared}
      price_book_items: {tenant: account_id}
      service_plans: {tenant: account_id, labels: {billing_interval: {0: monthly, 1: quarterly, 2: yearly}}}
      agreements:
        via: {column: customer_id, table: customers, key: id}
        where: deleted_at IS NULL
        labels: {status: {0: trial, 1: active, 2: past due, 3: paused, 4: cancelled}}
      jobs:
        tenant: account_id
        where: deleted_at IS NULL
        labels:
          status: {0: draft, 1: scheduled, 2: in progress, 3: cancelled, 4: completed}
          cancel_reason: {0: customer, 1: weather, 2: no technician, 3: duplicate}
      job_assignments: {via: {column: job_id, table: jobs, key: id}}
      job_line_items: {via: {column: job_id, table: jobs, key: id}}
      time_entries: {via: {column: job_assignment_id, table: job_assignments, key: id}}
      reviews: {via: {column: job_id, table: jobs, key: id}}
      invoices:
        tenant: account_id
        where: deleted_at IS NULL
        labels: {status: {0: draft, 1: sent, 2: paid, 3: void, 4: written off}}
      invoice_lines: {via: {column: invoice_id, table: invoices, key: id}}
      payments: {via: {column: invoice_id, table: invoices, key: id}}
      refunds: {via: {column: payment_id, table: payments, key: id}}
      notes:
        any:
          - {via: {column: notable_id, table: customers, key: id}, where: notable_type = 'Customer'}
          - {via: {column: notable_id, table: jobs, key: id}, where: notable_type = 'Job'}
      tags: {tenant: account_id}
      taggings: {via: {column: tag_id, table: tags, key: id}}
      events: {tenant: account_id}
      countries: {shared: true}
      exchange_rates: {shared: true}
tenants:
  nordwind:
    name: Nordwind Haustechnik
    timezone: Europe/Berlin
    sources: {fieldhand: 8a8bb7cd-343a-a2ad-99b7-d762030857a2}
    members: {owner@acct1.example: admin}
