# Rights within an account. Apply this after descant.yaml.
groups:
  owner:
    sources: {fieldhand: {"*": true}}
  manager:
    sources:
      fieldhand:
        customers: {match: {region_id: regions}}
        jobs: {match: {region_id: regions}}
        invoices: {via: {column: customer_id, table: customers, key: id}}
        events: false
        "*": true
  technician:
    sources:
      fieldhand:
        job_assignments: {match: {technician_id: technician}}
        jobs:
          via: {column: id, table: job_assignments, key: job_id, match: {technician_id: technician}}
          hidden: [quoted_cents]
        customers: {via: {column: id, table: jobs, key: customer_id}}
        sites: true
        time_entries: true
        job_types: true
