sources:
  lettings:
    kind: postgres
    url: ${DESCANT_DEMO_POSTGRES_URL}
    description: Properties, flats, tenancies, leads, viewings and repairs.
    tables:
      agencies: {tenant: id}
      properties: {tenant: agency_id, hidden: [door_code]}
      units: {via: {column: property_id, table: properties, key: id}}
      tenancies: {via: {column: unit_id, table: units, key: id}}
      repairs: {via: {column: unit_id, table: units, key: id}}
      leads: {tenant: agency_id, hidden: [national_id]}
      viewings: {via: {column: lead_id, table: leads, key: id}}
tenants:
  harbour:
    name: Harbour Lettings
    timezone: Europe/London
    sources: {lettings: 1}
    members: {manager@harbour.example: admin, agent@harbour.example: member}
  maple:
    name: Maple Rentals
    timezone: America/Toronto
    sources: {lettings: 2}
    members: {manager@maple.example: admin, agent@maple.example: member}
