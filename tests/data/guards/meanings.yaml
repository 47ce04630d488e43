# Rules for meanings.sql. The source adds `timestamps: UTC` and `session: {app.tenant: "{tenant}"}`.
visits:
  tenant: tenant_id
  where: deleted_at IS NULL
  hidden: [deleted_at, details.token, details.billing.card, details.guests.pin]
  labels: {status: {0: booked, 1: done}}
  timestamps: {booked_at: America/New_York, opens_at: local}
remarks:
  any:
    - {via: {column: about_id, table: visits, key: id}, where: about_type = 'Visit'}
    - {via: {column: about_id, table: units, key: id}, where: about_type = 'Unit'}
kinds: {tenant: tenant_id, unowned: shared}
steps: {via: {column: kind_id, table: kinds, key: id}}
seats: {tenant: tenant_id}
people: {via: {column: id, table: seats, key: person_id}, columns: [id, name]}
meters: {via: {column: property_id, table: properties, key: id}, where: 10 / divisor > 2}
notices: {shared: true, where: "at < timestamptz '2025-03-09 00:30Z'"}
ledger: {tenant: tenant_id}
